package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A pour takes twice the server's time of a COPY. So once it has shown which constraints
// refuse records, a query on only their columns picks out suspects, and only those are
// poured. The query is a guess: unless the table refuses every suspect, it is undone.

// equalKeysClash is the condition that the unique index i refuses a key which is = to one of
// its own. The definition names an operator class only if that is not the default.
const equalKeysClash = `NOT EXISTS (
  SELECT FROM unnest(i.indkey::int2[], i.indclass::oid[], i.indcollation::oid[]) part(attnum, opclass, coll)
  JOIN pg_opclass o ON o.oid = part.opclass JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = part.attnum
  WHERE part.coll <> a.attcollation AND NOT (SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation)
    OR strpos(pg_get_indexdef(i.indexrelid), o.opcname) > 0
      AND NOT (a.atttypid IN ('text'::regtype, 'varchar'::regtype) AND o.opcname IN ('varchar_ops', 'text_pattern_ops', 'varchar_pattern_ops')))`

// screensQuery has, for each of the constraints $2, its columns and the condition that the
// row s breaks it. A NOT NULL goes by its column's name. $3 asks for unique keys too,
// but only those whose equality is that of =: a twin that it missed could take a wrong suspect's place.
const screensQuery = `
SELECT * FROM (
  SELECT conname AS name, ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)) AS columns,
    format('(%s) IS FALSE', pg_get_expr(conbin, conrelid)) AS broken
  FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype = 'c' AND 0 < ALL (conkey)
  UNION ALL
  SELECT attname, ARRAY[attname::text], format('num_nulls(s.%I) = 1', attname) FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnotnull
  UNION ALL
  SELECT c.conname, k.names, ` + brokenKey + fromForeignKeys + ` AND c.conrelid = $1::text::regclass AND NOT ` + sameTree + ` AND ` + readableParent + `
  UNION ALL
  SELECT c.relname, k.names, format('num_nulls(%1$s) = 0 AND (row_number() OVER (PARTITION BY %1$s ORDER BY s.tranche_item) > 1
    OR EXISTS (SELECT FROM ONLY %3$s t WHERE (%2$s) = (%1$s) OFFSET 0))', k.batch, k.stored, i.indrelid::regclass)
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid, LATERAL (
    SELECT array_agg(attname::text) AS names, string_agg(format('s.%I', attname), ', ') AS batch, string_agg(format('t.%I', attname), ', ') AS stored
    FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = ANY ((i.indkey::int2[])[:i.indnkeyatts - 1])) k
  WHERE $3 AND i.indrelid = $1::text::regclass AND i.indisunique AND i.indpred IS NULL AND i.indexprs IS NULL AND has_table_privilege(i.indrelid, 'SELECT')
    AND NOT i.indnullsnotdistinct AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = ANY (i.indcollation) AND NOT collisdeterministic)
    AND ` + equalKeysClash + `
) screens WHERE name = ANY ($2::text[]) AND columns <@ $4::text[]`

// constraintName is what screensQuery knows a refusal's constraint by, if at all.
func constraintName(server *pq.Error) string {
	if server.Code == notNullViolation {
		return server.Column
	}
	return server.Constraint
}

// screenFor returns an empty screen unless all the constraints can be screened for.
func (l loader) screenFor(ctx context.Context, constraints []string) (s sqldb.Screen, err error) {
	if len(constraints) == 0 || l.Triggered { // which may fix a row
		return s, nil
	}
	var name, broken string
	var columns pq.StringArray
	args := []any{l.Table, pq.Array(constraints), l.Mode != sqldb.Upsert && !l.Staged, pq.Array(l.Names())}
	err = sqldb.EachRow(ctx, l.Tx.Tx, screensQuery, args, []any{&name, &columns, &broken}, func() {
		s.Constraints, s.Conditions, s.Columns = append(s.Constraints, name), append(s.Conditions, "("+broken+")"), append(s.Columns, columns...)
	})
	if !sqldb.Subset(constraints, s.Constraints) {
		return sqldb.Screen{}, err
	}
	return s, err
}

// writeScreened writes the batch, apart from its suspects, which it returns as refused.
func (l loader) writeScreened(ctx context.Context, batch sqldb.Batch, s sqldb.Screen, limit int64) ([]sqldb.Refused, error) {
	suspects, err := l.suspects(ctx, batch, s)
	if err != nil {
		return nil, err
	}
	others := make([]int, 0, len(batch.Lines))
	for i := range batch.Lines {
		if _, suspected := slices.BinarySearch(suspects, i); !suspected {
			others = append(others, i)
		}
	}
	if len(others) > 0 {
		err = l.Write(ctx, partOf(batch, others))
	}
	if err != nil || len(suspects) == 0 {
		return nil, err
	}
	poured := sifting{loader: l, batch: partOf(batch, suspects), limit: limit, singly: true}
	if err := poured.run(ctx); err != nil {
		return nil, err
	}
	// The suspects have come after later records, which must not have made a difference.
	if len(poured.refused) < len(suspects) || !sqldb.Subset(poured.constraints, s.Constraints) {
		return nil, errors.New("a suspect was taken, or refused for another reason")
	}
	return poured.refused, nil
}

// suspects returns indexes of the batch, in order.
func (l loader) suspects(ctx context.Context, batch sqldb.Batch, s sqldb.Screen) (items []int, err error) {
	var values, arrays, names []string
	var args []any
	for i, column := range l.Columns {
		if name := sqldb.Quote(column.Name); slices.Contains(s.Columns, column.Name) {
			args = append(args, fieldArray(batch.Lines, i))
			values, arrays, names = append(values, name+"::"+column.Type+" AS "+name), append(arrays, fmt.Sprintf("$%d::text[]", len(args))), append(names, name)
		}
	}
	err = l.Tx.SelectContext(ctx, &items, fmt.Sprintf(`
		SELECT item - 1 FROM (
			SELECT s.tranche_item, %s FROM (SELECT %s, tranche_item FROM unnest(%s) WITH ORDINALITY texts(%s, tranche_item)) s
		) screened(item, suspect) WHERE suspect ORDER BY 1`,
		strings.Join(s.Conditions, " OR "), strings.Join(values, ", "), strings.Join(arrays, ", "), strings.Join(names, ", ")), args...)
	return items, err
}

// fieldArray is the text of an array with one field of each line, of which there are some.
func fieldArray(lines []row.Line, index int) string {
	var array []byte
	for _, line := range lines {
		for range index {
			line = line[bytes.IndexByte(line, '\t')+1:]
		}
		for text, valid := range line.Fields() {
			if array = append(array, ','); valid {
				array = appendQuoted(array, text)
			} else {
				array = append(array, "NULL"...)
			}
			break
		}
	}
	return "{" + string(array[1:]) + "}"
}

func appendQuoted(array, text []byte) []byte {
	array = append(array, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			array = append(array, '\\')
		}
		array = append(array, c)
	}
	return append(array, '"')
}

func partOf(batch sqldb.Batch, items []int) sqldb.Batch {
	lines := make([]row.Line, len(items))
	for i, item := range items {
		lines[i] = batch.Lines[item]
	}
	return sqldb.Batch{Lines: lines, Position: func(i int) int64 { return batch.Position(items[i]) }}
}
