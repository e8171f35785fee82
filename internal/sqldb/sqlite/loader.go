package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A loader writes a user's table; its exported methods are documented at [sqldb.Loader].
// This file plans and manages the table. It inserts in insert.go, upserts, stages and
// publishes in write.go, and converts values in values.go.
type loader struct{ sqldb.Load }

func (Dialect) Loader(load sqldb.Load) sqldb.Loader { return loader{load} }

// TEXT in a type stops SQLite from turning 12.50 into a float, and BIGINT rather than
// INTEGER stops a key from becoming the self-numbering rowid.
var columnTypes = map[row.Kind]string{
	row.Integer: "BIGINT", row.Decimal: "DECIMAL_TEXT", row.Float: "REAL", row.Boolean: "BOOLEAN",
	row.Date: "DATE", row.Timestamp: "TIMESTAMP", row.Instant: "TIMESTAMPTZ", row.Bytes: "BLOB", row.JSON: "JSON_TEXT",
}

func (Dialect) ColumnType(column row.Column) (string, error) {
	return cmp.Or(columnTypes[column.Kind], "TEXT"), nil
}

func (d Dialect) CanonicalName(_ context.Context, _ sqldb.Tx, name string) (string, error) {
	parsed, err := d.ParseTableName(name)
	return sqldb.LowerASCII(parsed.Table.Typed), err
}

const neighborsQuery = `
SELECT name, true AS near FROM sqlite_schema
WHERE type IN ('table', 'view') AND length(name) BETWEEN $1 AND $2 AND name NOT GLOB 'sqlite_*' ORDER BY 1`

func (Dialect) Neighbors(ctx context.Context, tx sqldb.Tx, _ sqldb.TableName, shortest, longest int) (found []sqldb.Neighbor, err error) {
	err = tx.SelectContext(ctx, &found, neighborsQuery, shortest, longest)
	return found, err
}

// LaggingSequences finds none, as SQLite numbers a row past the largest that it has.
func (loader) LaggingSequences(context.Context) ([]sqldb.LaggingSequence, error) { return nil, nil }

const referrerQuery = `
SELECT o.name, '', '', lower(o.name) FROM sqlite_schema o, pragma_foreign_key_list(o.name) f
WHERE o.type = 'table' AND o.name <> f."table" COLLATE NOCASE AND '"' || replace(f."table", '"', '""') || '"' = $1 COLLATE NOCASE
ORDER BY 1`

func (l loader) Statements() sqldb.Statements {
	return sqldb.Statements{
		Referrers:     referrerQuery,
		Insert:        "INSERT INTO " + l.Into() + " ",
		FindMark:      "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1 AND tbl_name = $2)",
		DropMark:      "DROP INDEX IF EXISTS " + sqldb.Quote(l.Mark),
		SetStageAside: []string{"CREATE TEMPORARY TABLE tranche_restage AS SELECT * FROM " + l.Stage, "DROP TABLE " + l.Stage},
		OldStage:      "tranche_restage",
		AnyDeferred:   `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE sql LIKE '%INITIALLY%DEFERRED%') OR (SELECT * FROM pragma_defer_foreign_keys)`,
		UpsertsTwice:  true,
	}
}

// Identify marks the table, as SQLite reuses its numbers. The mark is an index that
// holds no rows, and is dropped, dumped and restored with the table.
func (l loader) Identify(ctx context.Context, table *sqldb.Table) (id sqldb.TableIdentity, err error) {
	if l.NoCreate || table.View {
		return id, nil
	}
	id.Marked = true
	return id, l.Tx.ExecAll(ctx, "CREATE INDEX "+sqldb.Quote(l.Mark)+" ON "+l.Table+" (0) WHERE 0")
}

// No pragma says which key is deferred. The last column lists the table's indexes,
// each as the names and collations of its columns.
const selfKeysQuery = `
SELECT json_group_array("from" ORDER BY seq), json_group_array("to" ORDER BY seq),
  (SELECT sql LIKE '%DEFERRED%' FROM sqlite_schema WHERE type = 'table' AND name = $1),
  (SELECT json_group_array(json((
    SELECT json_group_array(coalesce(c.name, '') || ' ' || upper(c.coll) ORDER BY c.seqno) FROM pragma_index_xinfo(i.name) c WHERE c."key")))
    FROM pragma_index_list($1) i WHERE NOT i.partial)
FROM pragma_foreign_key_list($1) WHERE "table" = $1 COLLATE NOCASE GROUP BY id ORDER BY id`

// SQLite does not say which columns an expression or predicate uses.
const computedKeyQuery = `
SELECT EXISTS (SELECT 1 FROM pragma_index_list($1) i, pragma_index_xinfo(i.name) c WHERE i."unique" AND (i.partial OR c.cid = -2))`

func (l loader) PlanOrder(ctx context.Context, table *sqldb.Table) (none sqldb.StagingObstacles, err error) {
	var from, to sqldb.JSON[[]string]
	var indexes sqldb.JSON[[][]string]
	var deferred bool
	var keys []sqldb.SelfKey
	err = sqldb.EachRow(ctx, l.Tx.Tx, selfKeysQuery, []any{table.Name}, []any{&from, &to, &deferred, &indexes}, func() {
		keys = append(keys, sqldb.SelfKey{Columns: from.V, Referenced: to.V, MayBeDeferred: deferred})
	})
	if err != nil {
		return none, err
	}
	for _, key := range keys {
		if key, err = completeSelfKey(table, key, indexes.V); err != nil {
			return none, err
		}
		l.AddSelfKey(table, key)
	}
	updated := l.Updated()
	l.Ordered = slices.ContainsFunc(table.UniqueKeys, func(unique []string) bool {
		return !sqldb.Subset(l.Key, unique) && slices.ContainsFunc(unique, func(name string) bool { return slices.Contains(updated, name) })
	})
	if len(updated) > 0 && !l.Ordered {
		err = l.Tx.GetContext(ctx, &l.Ordered, computedKeyQuery, table.Name)
	}
	return none, err
}

// completeSelfKey adds a key's SQL, given the table's existing indexes.
func completeSelfKey(table *sqldb.Table, key sqldb.SelfKey, existing [][]string) (sqldb.SelfKey, error) {
	if key.Referenced[0] == "" {
		key.Referenced = slices.Clone(table.PrimaryKey)
	}
	if len(key.Referenced) != len(key.Columns) {
		return key, sqldb.Refusef("table %s has a foreign key to itself that matches none of its keys; fix its definition", table.Name)
	}
	var equal, present, index, sought []string
	for i, name := range key.Columns {
		parent, _ := table.Find(key.Referenced[i])
		key.Referenced[i] = parent.Name
		// As in the constraint, the parent's affinity and collation apply.
		equal = append(equal, "p."+sqldb.Quote(parent.Name)+" = +s."+sqldb.Quote(name))
		present = append(present, "s."+sqldb.Quote(name)+" IS NOT NULL")
		index = append(index, sqldb.Quote(name)+parent.CollateClause())
		sought = append(sought, name+" "+cmp.Or(strings.ToUpper(strings.Trim(parent.Collation, `"`)), "BINARY"))
		key.ToRowid = parent.HasDefault && slices.Equal(table.PrimaryKey, key.Referenced)
	}
	key.Refers, key.Index = strings.Join(equal, " AND "), strings.Join(index, ", ")
	key.Broken = fmt.Sprintf("%s AND NOT EXISTS (SELECT 1 FROM %s p WHERE %s)", strings.Join(present, " AND "), table.SQL(), key.Refers)
	if slices.ContainsFunc(existing, func(index []string) bool { return sqldb.SameSet(index[:min(len(index), len(sought))], sought) }) {
		key.Index = ""
	}
	return key, nil
}

func (l loader) PlanWrites(ctx context.Context, table *sqldb.Table, warn func(errs.Setting, ...any)) error {
	// Such a table drops or replaces a row that breaks a constraint, rather than refusing it.
	resolves := slices.Contains(table.ConflictClauses, "IGNORE") || slices.Contains(table.ConflictClauses, "REPLACE")
	if resolves && !l.NeedsHelper() {
		warn(errs.Sprintf("the table has ON CONFLICT IGNORE or REPLACE and chunks commit in any order, so of two records with one key either may stay; %s keeps the input's order",
			errs.Setting{Flag: "--atomic", Field: "Atomic"}))
	}
	l.Rehearse = !table.Triggered && !table.RefersToSelf && !table.View
	// OR ABORT would also override the other clauses, and those inside triggers.
	l.Abort = slices.Contains(table.ConflictClauses, "ROLLBACK") && !resolves && !table.Triggered
	if l.Staged {
		l.planStage(table, !resolves)
	}
	if !l.BlamesDefaults() {
		return nil
	}
	return l.Tx.GetContext(ctx, &l.Omitted.PartialKey, `SELECT EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE "unique" AND partial)`, table.Name)
}

func (l loader) planStage(table *sqldb.Table, constrained bool) {
	var constraints []string
	if constrained && l.StagesUniqueKeys() {
		constraints = l.CopyableConstraints(table, "u")
	}
	body := l.HelperBody(table, func(c sqldb.Column) (string, bool) {
		filledLater := l.RejectsLate && c.HasDefault // as a rowid is
		return columnDefinition(c), constrained && c.NotNull && !filledLater
	}, constraints)
	l.StageDDL = []string{"CREATE TABLE " + l.Stage + " (" + body + ")"}
	if l.RejectsLate {
		l.StageDDL = append(l.StageDDL, "CREATE INDEX "+sqldb.Quote(strings.Trim(l.Stage, `"`)+"_position")+" ON "+l.Stage+" (tranche_position)")
	}
}

func columnDefinition(column sqldb.Column) string {
	if column.Type == "ANY" { // outside a STRICT table, that would convert numbers
		return sqldb.Quote(column.Name) + column.CollateClause()
	}
	return sqldb.Quote(column.Name) + " " + column.Type + column.CollateClause()
}
