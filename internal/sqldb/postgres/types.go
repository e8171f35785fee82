package postgres

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// kinds are by a type's name in pg_type.
var kinds = map[string]row.Kind{
	"text": row.Text, "varchar": row.Text, "bpchar": row.Text, "name": row.Text, "citext": row.Text,
	"int2": row.Integer, "int4": row.Integer, "int8": row.Integer,
	"numeric": row.Decimal, "float4": row.Float, "float8": row.Float,
	"date": row.Date, "timestamp": row.Timestamp, "timestamptz": row.Instant,
	"bool": row.Boolean, "bytea": row.Bytes, "json": row.JSON, "jsonb": row.JSON,
}

func kindOf(typeName string) row.Kind { return cmp.Or(kinds[typeName], row.Other) }

// structureKinds are for the base types whose kind is Other. Those that are Text have
// an empty value, which must not become NULL.
var structureKinds = map[string]row.Kind{
	"money": row.Money, "interval": row.Interval, "time": row.Clock, "timetz": row.ZonedClock,
	"char": row.Text, "varbit": row.Text, "xml": row.Text, "tsvector": row.Text, "tsquery": row.Text,
	"int2vector": row.Text, "oidvector": row.Text, "refcursor": row.Text, "hstore": row.Text, "ltree": row.Text,
}

// typesQuery selects the types $1, and those that they are made of at any depth.
const typesQuery = `
WITH RECURSIVE
  direct AS NOT MATERIALIZED (SELECT t.oid, t.typname, t.typdelim, CASE WHEN t.typinput = 'pg_catalog.array_in'::regproc THEN 'a'
      WHEN t.typtype = 'e' AND EXISTS (SELECT FROM pg_enum WHERE enumtypid = t.oid AND enumlabel = '') THEN 't' ELSE t.typtype::text END AS class,
    CASE WHEN t.typtype = 'd' THEN ARRAY[t.typbasetype]
      WHEN t.typtype IN ('r', 'm') THEN ARRAY(SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
      WHEN t.typtype = 'c' THEN ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
      WHEN t.typinput = 'pg_catalog.array_in'::regproc THEN ARRAY[t.typelem]
      ELSE '{}' END AS parts
    FROM pg_type t),
  reached(oid) AS (SELECT unnest($1::oid[]) UNION SELECT unnest(parts) FROM reached JOIN direct USING (oid))
SELECT oid::bigint, typname, typdelim::text, class, parts::bigint[] FROM reached JOIN direct USING (oid)`

type pgType struct {
	name, separator string
	// class is the typtype, or a for an array, or t for an enum with an empty label.
	class string
	parts pq.Int64Array
}

// A typeCatalog has some types by their ids, with all of their parts.
type typeCatalog struct {
	types map[int64]pgType
	money row.MoneyLocale
}

func readTypes(ctx context.Context, tx *sqlx.Tx, ids []int64) (c typeCatalog, err error) {
	if len(ids) == 0 {
		return c, nil
	}
	c.types = map[int64]pgType{}
	var id int64
	var t pgType
	var hasMoney bool
	err = sqldb.EachRow(ctx, tx, typesQuery, []any{pq.Array(ids)}, []any{&id, &t.name, &t.separator, &t.class, &t.parts}, func() {
		hasMoney, c.types[id], t = hasMoney || t.name == "money", t, pgType{}
	})
	if err == nil && hasMoney {
		var thousand string
		if err = tx.GetContext(ctx, &thousand, "SELECT 1000::numeric::money::text"); err == nil {
			c.money, err = moneyLocaleOf(thousand)
		}
	}
	return c, err
}

var thousandInMoney = regexp.MustCompile(`^(\D*)1(\D*)000(?:(\D)0+)?(\D*)$`)

// moneyLocaleOf reads lc_monetary from how it writes a thousand.
func moneyLocaleOf(thousand string) (row.MoneyLocale, error) {
	match := thousandInMoney.FindStringSubmatch(thousand)
	if match == nil {
		return row.MoneyLocale{}, fmt.Errorf("the server writes 1000 in money as %q, which cannot be read; set lc_monetary to C for this role", thousand)
	}
	locale := row.MoneyLocale{Mark: match[3], Whole: match[3] == "", Symbol: strings.TrimSpace(match[1] + match[4])}
	if locale.Whole {
		if locale.Mark = "."; match[2] == "." {
			locale.Mark = ","
		}
	}
	return locale, nil
}

// structureOf returns nil for a type that only the server knows anything of.
func (c typeCatalog) structureOf(id int64) *row.Structure {
	if s := c.describe(id); s.Kind != row.Other {
		return &s
	}
	return nil
}

var kindsOfClasses = map[string]row.Kind{"a": row.Array, "r": row.Range, "m": row.Multirange, "c": row.Composite}

func (c typeCatalog) describe(id int64) row.Structure {
	t := c.types[id]
	switch {
	case t.class == "d":
		return c.describe(t.parts[0])
	case t.class == "b" && t.name == "money":
		return row.Structure{Kind: row.Money, Locale: c.money}
	case t.class == "b":
		return row.Structure{Kind: cmp.Or(structureKinds[t.name], kindOf(t.name))}
	case t.class == "t":
		return row.Structure{Kind: row.Text}
	case len(t.parts) == 0:
		return row.Structure{Kind: row.Other}
	}
	s := row.Structure{Kind: kindsOfClasses[t.class]}
	for _, part := range t.parts {
		s.Parts = append(s.Parts, c.describe(part))
	}
	if s.Kind == row.Array {
		s.Separator = c.types[t.parts[0]].separator
	}
	return s
}

// A typeToResolve is a column's type, whose kind is so far only its name in the catalog.
type typeToResolve struct {
	id        int64
	kind      *row.Kind
	structure **row.Structure
}

// resolveTypes sets each kind, and the structure of those that are [row.Other].
func resolveTypes(ctx context.Context, tx *sqlx.Tx, types []typeToResolve) error {
	var others []int64
	for _, t := range types {
		if *t.kind = kindOf(string(*t.kind)); *t.kind == row.Other {
			others = append(others, t.id)
		}
	}
	catalog, err := readTypes(ctx, tx, others)
	for _, t := range types {
		if *t.kind == row.Other {
			*t.structure = catalog.structureOf(t.id)
		}
	}
	return err
}
