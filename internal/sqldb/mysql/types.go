package mysql

import (
	"context"
	"regexp"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A family is the types that are read in the same way.
type family int

const (
	unknown family = iota
	integers
	bits
	decimals
	floats
	doubles
	dates
	datetimes
	timestamps
	times
	texts
	enums
	sets
	documents
	binaries
	vectors
	shapes
)

// families are by the name that the driver or the catalog has for a type.
var families = func() map[string]family {
	byName := map[string]family{}
	for f, names := range map[family]string{
		integers: "boolean tinyint smallint mediumint int bigint year", bits: "bit", decimals: "decimal", floats: "float", doubles: "double",
		dates: "date", datetimes: "datetime", timestamps: "timestamp", times: "time",
		texts: "char varchar tinytext text mediumtext longtext null", enums: "enum", sets: "set", documents: "json",
		binaries: "binary varbinary tinyblob blob mediumblob longblob", vectors: "vector", shapes: "geometry",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = f
		}
	}
	return byName
}()

// kinds lacks the families of the kind Other.
var kinds = map[family]row.Kind{
	integers: row.Integer, bits: row.Integer, decimals: row.Decimal, floats: row.Float, doubles: row.Float,
	dates: row.Date, datetimes: row.Timestamp, timestamps: row.Instant,
	texts: row.Text, enums: row.Text, sets: row.Text, documents: row.JSON, binaries: row.Bytes, vectors: row.Bytes,
}

// A dataType is a type's name, taken apart.
type dataType struct {
	family
	// name is in lower case, and size is what follows it in brackets.
	name, size string
	unsigned   bool
}

// typeName matches the driver's UNSIGNED INT, and the catalog's int(10) unsigned.
var typeName = regexp.MustCompile(`(?s)^(unsigned )?(\w*)(?:\((.*)\))?( unsigned)?`)

func parseType(text string) dataType {
	parts := typeName.FindStringSubmatch(strings.ToLower(text))
	return dataType{families[parts[2]], parts[2], parts[3], parts[1]+parts[4] != ""}
}

// isWide reports whether its integers may be too large for an int64.
func (t dataType) isWide() bool {
	return t.name == "bigint" && t.unsigned || t.family == bits && (t.size == "" || t.size == "64")
}

func (t dataType) kind() row.Kind {
	if t.isWide() {
		return row.Decimal
	}
	if kind, known := kinds[t.family]; known {
		return kind
	}
	return row.Other
}

// postgresTypes are by a declared type's name, where PostgreSQL has a closer one than its kind's.
var postgresTypes = map[string]string{
	"tinyint": "smallint", "year": "smallint", "smallint": "smallint", "smallint unsigned": "integer", "mediumint": "integer",
	"int": "integer", "int unsigned": "bigint", "uuid": "uuid", "inet4": "inet", "inet6": "inet",
}

// refine adds what only a table's definition tells. A query's integers may be wider than the server says.
func refine(c *row.Column, declared sqldb.Column, sent dataType) {
	t := parseType(declared.Type)
	switch c.Kind = declared.Kind; {
	case t.family == decimals:
		c.Type = "numeric(" + t.size + ")"
	case (t.name == "char" || t.name == "varchar") && t.size != "0":
		c.Type = "character varying(" + t.size + ")"
	case t.family == documents && sent.family == texts: // MariaDB keeps the text, and any key that repeats
		c.Type = "json"
	case t.unsigned && postgresTypes[t.name+" unsigned"] != "":
		c.Type = postgresTypes[t.name+" unsigned"]
	case postgresTypes[t.name] != "":
		c.Type = postgresTypes[t.name]
	}
}

func (Dialect) ResultColumns(_ context.Context, _ *sqlx.Tx, q sqldb.Query) ([]row.Column, error) {
	columns := make([]row.Column, len(q.Columns))
	for i, sent := range q.Columns {
		c, t := &columns[i], parseType(sent.Type)
		*c = row.Column{Name: sent.Name, Kind: t.kind()}
		if declared, found := declaration(q, sent.Name); found {
			refine(c, declared, t)
		}
		switch {
		case c.Kind == row.Decimal && t.family != decimals:
			c.Type = "numeric(20,0)"
		case t.family == floats:
			c.Type = "real"
		case t.family == times: // it may be negative, or longer than a day
			c.Type, c.Structure = "interval", &row.Structure{Kind: row.Interval}
		}
	}
	return columns, nil
}

// declaration finds a column of a table that stores its own rows.
func declaration(q sqldb.Query, name string) (sqldb.Column, bool) {
	if q.Table == nil || q.Table.View {
		return sqldb.Column{}, false
	}
	return q.Table.Column(name)
}
