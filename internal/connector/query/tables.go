package query

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
)

// Tables returns the tables that source.Table matches, in the order of their names. In
// its last part * stands for any text and ? for any character, and case is ignored.
// Views and Tranche's own tables are left out, and so is a table whose rows another shows.
func Tables(ctx context.Context, source Source, defaultDB *sqldb.DB, log *slog.Logger) ([]sqldb.ListedTable, error) {
	var pattern sqldb.TableName
	var tables []sqldb.ListedTable
	err := source.inCatalog(ctx, defaultDB, func(ctx context.Context, catalog sqldb.TableReader, tx *sqlx.Tx) (err error) {
		if pattern, err = catalog.ParseTableName(source.Table); err == nil {
			tables, err = catalog.ListTables(ctx, tx, pattern.Schema)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	wildcards := strings.NewReplacer(`\*`, `.*`, `\?`, `.`, `\\`, `\\`)
	matches := regexp.MustCompile(`(?is)^` + wildcards.Replace(regexp.QuoteMeta(pattern.Table.Typed)) + `$`).MatchString
	// Without Tranche's tables beside them, those of Spring Batch are the user's own.
	hasOurs := slices.ContainsFunc(tables, func(t sqldb.ListedTable) bool { return t.Name == "tranche_schema" })
	var views []string
	tables = slices.DeleteFunc(tables, func(t sqldb.ListedTable) bool {
		if !matches(t.Name) || hasOurs && migrate.IsOwnTable(t.Name) || slices.ContainsFunc(t.Ancestors, matches) {
			return true
		}
		if t.View {
			views = append(views, t.Name)
		}
		return t.View
	})
	if len(views) > 0 {
		log.Info("leaving out what is no ordinary table: " + strings.Join(views, ", "))
	}
	if len(tables) == 0 {
		return nil, sqldb.Refusef("no table matches %s", source.Table)
	}
	return tables, nil
}

// inCatalog calls look in a transaction on the source's database, which must be of a known dialect.
func (s Source) inCatalog(ctx context.Context, defaultDB *sqldb.DB, look func(context.Context, sqldb.TableReader, *sqlx.Tx) error) error {
	if s.URL == "" && defaultDB == nil {
		return fmt.Errorf("cannot read %s, as the database does not exist; name one with --from or --db", s.name())
	}
	conn, err := s.connect(ctx, defaultDB)
	if err != nil {
		return err
	}
	defer conn.close() //nolint:errcheck // only read
	open := &session{Source: s, connection: conn}
	return open.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) error { return look(ctx, conn.catalog, tx) })
}

// Keys returns the source's table with its keys.
func Keys(ctx context.Context, source Source, defaultDB *sqldb.DB) (table *sqldb.Table, keys sqldb.Keys, err error) {
	err = source.inCatalog(ctx, defaultDB, func(ctx context.Context, catalog sqldb.TableReader, tx *sqlx.Tx) (err error) {
		if table, err = sqldb.Describe(ctx, catalog, tx, source.Table); table == nil {
			return cmp.Or(err, sqldb.Refusef("there is no such table"))
		}
		keys, err = catalog.Keys(ctx, tx, table)
		return err
	})
	if err != nil {
		return nil, keys, err
	}
	keys.PrimaryKey = table.PrimaryKey
	for _, c := range table.Columns {
		if c.NotNull {
			keys.NotNull = append(keys.NotNull, c.Name)
		}
		switch {
		case c.Generated:
			keys.Others = append(keys.Others, "the formula of column "+c.Name)
		case c.HasDefault && !slices.ContainsFunc(keys.Numbered, func(n sqldb.Numbering) bool { return n.Column == c.Name }):
			keys.Others = append(keys.Others, "the default of column "+c.Name)
		}
		if c.Collation != "" && !table.DynamicTypes { // there only some are known
			keys.Others = append(keys.Others, "the collation of column "+c.Name)
		}
	}
	return table, keys, nil
}
