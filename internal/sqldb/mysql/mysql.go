// Package mysql is the dialect of MySQL and MariaDB, which are only read.
//
// Its SQL means the same in any sql_mode, and in a user's own session, whose settings it
// leaves alone. So names are in backticks, no literal has a backslash or is empty, and every
// query has a LIMIT, without which sql_select_limit would cut it short.
package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
)

// Dialect is MySQL's and MariaDB's.
type Dialect struct{}

var (
	_ sqldb.Dialect     = Dialect{}
	_ sqldb.RangeReader = Dialect{}
	_ sqldb.FormAdapter = Dialect{}
)

// noLimit is the LIMIT that leaves out no row.
const noLimit = " LIMIT 9223372036854775807"

func (Dialect) Name() string { return "mysql" }

var lexer = sqldb.LazyLexer(sqldb.LexRules{
	Blank: `\s+|(?:#|--[ \t\r])[^\n]*|--(?:\n|$)|/\*.*?(?:\*/|$)`,
	Token: `'(?:[^'\\]|\\.|'')*'?|"(?:[^"\\]|\\.|"")*"?|` + "`(?:[^`]|``)*`?|" + sqldb.Word,
})

func (Dialect) Lexer() *sqldb.Lexer { return lexer() }

func (Dialect) OpensBody(words []string) bool { return slices.Contains(words, "BEGIN") }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func qualified(schema, table string) string {
	if schema == "" {
		return quote(table)
	}
	return quote(schema) + "." + quote(table)
}

func (Dialect) Paging() sqldb.Paging {
	return sqldb.Paging{
		Drivers: []string{"go-sql-driver/mysql"}, Quote: quote, Placeholder: func(int) string { return "?" },
		Exact: "CAST(%s AS CHAR)", KeepOrder: keepOrder,
		IsNull: "%s <=> NULL", // IS NULL also finds zero dates

		// A transaction's first read of a row fixes what it sees, and so comes after the locks.
		LocksFirst: true, SurvivesErrors: true,
	}
}

// keepOrder adds a LIMIT, as the server may drop an ORDER BY that has none from a subquery.
func keepOrder(ctx context.Context, tx *sqlx.Tx, query string) (string, error) {
	var mode string
	if err := tx.GetContext(ctx, &mode, "SELECT @@sql_mode LIMIT 1"); err != nil {
		return "", err
	}
	text := query
	if strings.Contains(mode, "NO_BACKSLASH_ESCAPES") {
		text = strings.ReplaceAll(query, `\`, " ")
	}
	depth, ordered, previous := 0, false, ""
	for _, token := range lexer().Tokens(strings.ToUpper(text)) {
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case depth > 0, previous == ".":
		case token == "ORDER":
			ordered = true
		case token == "LIMIT", token == "FETCH", token == "ROWS":
			ordered = false
		}
		previous = token
	}
	if ordered {
		query += "\n" + noLimit
	}
	return query, nil
}

func (Dialect) Ranging() sqldb.Ranging {
	return sqldb.Ranging{
		Explain: "EXPLAIN FORMAT=TRADITIONAL ", WholeScan: "Using filesort|Using temporary|join buffer",

		Session: "SELECT CONCAT('user ', CURRENT_USER(), ', time zone ', @@time_zone, ', sql_mode ', @@sql_mode) LIMIT 1",
		Values:  "SELECT CONCAT('zero_dates=', " + zeroDatesSetting + ") LIMIT 1",
		Server:  "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id) LIMIT 1",
	}
}
