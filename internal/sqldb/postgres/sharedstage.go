package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lib/pq"
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/sqldb"
)

// A shared plan stages a batch by way of a temporary table that has the constraints of a
// staging table, and keeps each row as the text of a record. Such text is read by each
// type's input function, so unlike a cast it never cuts a value short.
//
// That table sees only its own batch. To find a unique key that an earlier batch has, each
// row claims the hashes of its keys. The rows that hold one already are put in the
// temporary table, and the batch is copied again, so the constraint itself has the last word.

// A key that is checked at COMMIT would find the temporary table reused by then.
var deferrable = regexp.MustCompile(`^((?:PRIMARY KEY|UNIQUE) .*\)) DEFERRABLE(?: INITIALLY DEFERRED)?$`)

func (l loader) planSharedStage(ctx context.Context, table *sqldb.Table, kinds string, indexes []string) (err error) {
	immediate := *table
	immediate.Constraints = slices.Clone(table.Constraints)
	for i, c := range immediate.Constraints {
		immediate.Constraints[i].Definition = deferrable.ReplaceAllString(c.Definition, "$1")
	}
	body := l.helperBody(&immediate, kinds)
	columns := sqldb.Join(l.sortedNames(), ", ", func(name string) string {
		column, _ := table.Column(name)
		return columnDefinition(column)
	})
	// Named by their shape, the tables are made once for each connection.
	shape := xxh3.HashString(fmt.Sprint(body, indexes))
	scratch, rowType := fmt.Sprintf("pg_temp.tranche_batch_%016x_1", shape), fmt.Sprintf("pg_temp.tranche_batch_%016x_2", shape)
	create := fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s) ON COMMIT DELETE ROWS; CREATE TEMPORARY TABLE %s (%s);", scratch, body, rowType, columns)
	for _, index := range indexes {
		create += " CREATE UNIQUE INDEX ON " + scratch + index + ";"
	}
	l.StageDDL = []string{"DO " + pq.QuoteLiteral(fmt.Sprintf("BEGIN IF to_regclass('%s') IS NULL THEN %s END IF; END", scratch, create))}
	l.Stage, l.Shared.Scratch, l.Shared.RowType = "pg_temp.tranche_stage_"+l.StepID, scratch, rowType
	if l.StagesUniqueKeys() && !l.Triggered {
		l.Shared.UniqueKeys, err = l.hashedKeys(ctx, table)
	}
	return err
}

// sortedNames is the order of a staged row's fields, as a restart may have the columns in another.
func (l loader) sortedNames() []string { return slices.Sorted(slices.Values(l.Names())) }

// uniqueIndexesQuery lists the unique indexes that use only the columns $2. The hash of a
// bigint folds its halves together, and so is alike for many keys that are made of two numbers.
const uniqueIndexesQuery = `
SELECT ARRAY(
    SELECT format('(%s)', pg_get_indexdef(i.indexrelid, a.attnum, false))
      || CASE a.atttypid WHEN 'int8'::regtype THEN '::text' ELSE coalesce(' COLLATE ' || nullif(i.indcollation[a.attnum - 1], 0)::regcollation, '') END
    FROM pg_attribute a WHERE a.attrelid = i.indexrelid AND a.attnum BETWEEN 1 AND i.indnkeyatts ORDER BY a.attnum) AS parts,
  coalesce(pg_get_expr(i.indpred, i.indrelid), 'true') AS predicate,
  coalesce((to_json(i) ->> 'indnullsnotdistinct')::boolean, false) AS nulls_repeat
FROM pg_index i
WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND NOT EXISTS (
  SELECT FROM pg_attribute a WHERE a.attrelid = i.indrelid AND a.attname <> ALL ($2) AND (a.attnum = ANY (i.indkey) OR a.attnum IN (
    SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid = i.indrelid)))
ORDER BY 1, 2`

func (l loader) hashedKeys(ctx context.Context, table *sqldb.Table) (keys []sqldb.HashedKey, err error) {
	var indexes []struct {
		Parts       pq.StringArray
		Predicate   string
		NullsRepeat bool `db:"nulls_repeat"`
	}
	if err := l.Tx.SelectContext(ctx, &indexes, uniqueIndexesQuery, table.ID, pq.Array(l.Names())); err != nil {
		return nil, fmt.Errorf("table %s: %w", l.Name, err)
	}
	for _, index := range indexes {
		key := sqldb.HashedKey{Applies: "(" + index.Predicate + ")"}
		if !index.NullsRepeat {
			key.Applies += " AND num_nulls(" + strings.Join(index.Parts, ", ") + ") = 0"
		}
		var hashes []string
		for i, part := range index.Parts {
			if part, err = l.hashable(ctx, part); err != nil {
				return nil, fmt.Errorf("table %s: %w", l.Name, err)
			}
			seed := xxh3.HashString(fmt.Sprint(index.Parts, index.Predicate, i)) >> 1
			hashes = append(hashes, fmt.Sprintf("hash_array_extended(ARRAY[%s], %d)", part, seed))
		}
		key.Hash = strings.Join(hashes, " # ")
		keys = append(keys, key)
	}
	return keys, nil
}

// hashable returns a key's part as text if its type has no hash function, as money and bit have not.
func (l loader) hashable(ctx context.Context, part string) (string, error) {
	const undefinedFunction = "42883"
	err := l.Tx.ExecAll(ctx, fmt.Sprintf(
		"SAVEPOINT tranche_hash; SELECT hash_array_extended(ARRAY(SELECT %s FROM unnest(NULL::%s[]) s), 0); RELEASE tranche_hash", part, l.Table))
	if server, ok := serverError(err); ok && server.Code == undefinedFunction {
		return "(" + part + ")::text", l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_hash; RELEASE tranche_hash")
	}
	return part, err
}

func (h sharedHelper) stage(ctx context.Context, batch sqldb.Batch) error {
	scratch := h.Shared.Scratch
	if err := h.Tx.ExecAll(ctx, h.resetScratch()); err != nil {
		return fmt.Errorf("table %s: %w", h.Name, err)
	}
	if err := h.copyInto(ctx, batch, scratch); err != nil {
		return err
	}
	if err := h.rejectRepeats(ctx, batch); err != nil {
		return err
	}
	if err := h.probe(ctx, batch, scratch); err != nil {
		return err
	}
	if err := h.Tx.ExecAll(ctx, h.keepScratch()); err != nil {
		return fmt.Errorf("table %s: %w", h.Name, err)
	}
	return nil
}

func (h sharedHelper) resetScratch() string {
	return h.StageDDL[0] + "; DELETE FROM " + h.Shared.Scratch
}

// keepScratch is the SQL that stages the scratch table's rows.
func (h sharedHelper) keepScratch() string {
	return withPinnedSettings(fmt.Sprintf("INSERT INTO %s SELECT %s, %s, ROW(%s)::text FROM %s",
		h.ledgerTable(sharedRows), h.owner(), sqldb.OrderColumns, sqldb.QuoteAll(h.sortedNames()), h.Shared.Scratch))
}

// selectStaged selects the staged rows that meet condition, and must run under pinned
// settings. OFFSET keeps a row from being read once for each column.
func (h sharedHelper) selectStaged(condition string) string {
	return fmt.Sprintf("SELECT (fields).*, position AS tranche_position, item AS tranche_item FROM (SELECT body::%s AS fields, position, item FROM %s AND %s OFFSET 0) staged",
		h.Shared.RowType, h.own(sharedRows), condition)
}

// fillScratch is the SQL that leaves only those staged rows in the scratch table.
func (h sharedHelper) fillScratch(condition string) string {
	return h.resetScratch() + "; " + withPinnedSettings(fmt.Sprintf("INSERT INTO %s (%s, %s) %s",
		h.Shared.Scratch, sqldb.QuoteAll(h.sortedNames()), sqldb.OrderColumns, h.selectStaged(condition)))
}

// rejectRepeats rejects an item of the batch that has a unique key of a staged row.
func (h sharedHelper) rejectRepeats(ctx context.Context, batch sqldb.Batch) error {
	holders, err := h.claimKeys(ctx)
	if err != nil || len(holders) == 0 {
		return err
	}
	positions := sqldb.Join(holders, ",", func(position int64) string { return fmt.Sprint(position) })
	const markHolders, dropHolders = "UPDATE %s SET tranche_item = -1", "DELETE FROM %s WHERE tranche_item = -1"
	if err := h.Tx.ExecAll(ctx, h.fillScratch("position = ANY ('{"+positions+"}')"), fmt.Sprintf(markHolders, h.Shared.Scratch)); err != nil {
		// Not wrapped, as it would be blamed on a record of the batch.
		if sqldb.Classify(err) == sqldb.BadData {
			return fmt.Errorf("the rows staged in %s do not fit table %s: %s", h.StagedIn(), h.Name, err.Error())
		}
		return err
	}
	if err := h.copyInto(ctx, batch, h.Shared.Scratch); err != nil {
		return err
	}
	return h.Tx.ExecAll(ctx, fmt.Sprintf(dropHolders, h.Shared.Scratch))
}

// claimKeys adds the scratch table's rows to the holders of their keys' hashes, and returns
// the positions of the earlier holders. It waits for one that has yet to commit, and goes
// in the hashes' order so that batches do not deadlock.
func (h sharedHelper) claimKeys(ctx context.Context) (holders []int64, err error) {
	if len(h.Shared.UniqueKeys) == 0 {
		return nil, nil
	}
	hashes := sqldb.Join(h.Shared.UniqueKeys, " UNION ALL ", func(key sqldb.HashedKey) string {
		return fmt.Sprintf("SELECT %s, tranche_position FROM %s WHERE %s", key.Hash, h.Shared.Scratch, key.Applies)
	})
	err = h.Tx.SelectContext(ctx, &holders, fmt.Sprintf(`
		WITH claims(hash, at) AS (%s), claimed AS (
			INSERT INTO %s AS held SELECT %s, hash, array_agg(at) FROM claims GROUP BY hash ORDER BY hash
			ON CONFLICT (step_id, member, hash) DO UPDATE SET positions = held.positions || excluded.positions RETURNING positions)
		SELECT unnest(positions) FROM claimed EXCEPT ALL SELECT at FROM claims`, hashes, h.ledgerTable(sharedUniqueKeys), h.owner()))
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", h.Name, err)
	}
	return holders, nil
}

const everyRecord = "position >= 0"

func (h sharedHelper) Restage(ctx context.Context) error {
	err := h.Tx.ExecAll(ctx, h.fillScratch(everyRecord),
		"DELETE FROM "+h.own(sharedRows)+" AND "+everyRecord, h.keepScratch(), "DELETE FROM "+h.own(sharedUniqueKeys))
	if err == nil {
		_, err = h.claimKeys(ctx)
	}
	return err
}

func (h sharedHelper) Gather(ctx context.Context) error {
	var gathered bool
	if err := h.Tx.GetContext(ctx, &gathered, "SELECT to_regclass($1) IS NOT NULL", h.Stage); err != nil || gathered {
		return err
	}
	statements := []string{h.StageDDL[0], withPinnedSettings("CREATE TEMPORARY TABLE " + h.Stage + " ON COMMIT DROP AS " + h.selectStaged(everyRecord))}
	if h.RejectsLate || h.Ordered {
		statements = append(statements, "CREATE INDEX ON "+h.Stage+" (tranche_position)")
	}
	return h.Tx.ExecAll(ctx, statements...)
}
