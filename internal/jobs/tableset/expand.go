package tableset

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// maxTables bounds a set, whose transaction holds several locks for each table.
const maxTables = 500

// A match is one of the files or tables that a pattern stands for.
type match struct {
	// name is what {name} stands for, and origin what messages call it.
	name, origin string
	params       map[string]string
}

// Expand returns a command for each table that c stands for. target is the database that
// is written to, or nil if that does not exist yet.
func Expand(ctx context.Context, c Command, target *sqldb.DB, log *slog.Logger) ([]Command, error) {
	if !IsPattern(c.Params) {
		return []Command{c.launched()}, nil
	}
	if err := c.CheckPattern(); err != nil {
		return nil, err
	}
	var matches []match
	var err error
	if c.readsFiles() {
		matches, err = c.matchFiles(ctx)
	} else {
		matches, err = c.matchTables(ctx, target, log)
	}
	if err != nil {
		return nil, sqldb.RefuseUnlessTransient(err)
	}
	if len(matches) > maxTables {
		return nil, sqldb.Refusef("%s stands for %d tables, and at most %d go together; narrow the pattern", c.Destination(), len(matches), maxTables)
	}
	commands, origins := make([]Command, len(matches)), map[string]string{}
	for i, m := range matches {
		if commands[i], err = c.launched().with(m.params); err != nil {
			return nil, err
		}
		commands[i].Name = stepName(c.Name, m.name)
		// SQLite and many file systems ignore case.
		key := strings.ToLower(commands[i].Destination())
		if other, taken := origins[key]; taken {
			return nil, sqldb.Refusef("%s and %s would both go to %s; rename one, or leave it out", other, m.origin, commands[i].Destination())
		}
		origins[key] = m.origin
	}
	return commands, nil
}

// launched gives a load a launch of its own, so that its files are hashed once.
func (c Command) launched() Command {
	if c.entry = c.Name; c.readsFiles() {
		c.files = &load.Launch{Repeats: c.Repeats, EarlierSQL: c.EarlierSQL}
	}
	return c
}

// CheckPattern finds the mistakes in a pattern that show without looking at any file or table.
func (c Command) CheckPattern() error {
	switch {
	case c.text("query") != "":
		return errs.Usage(errors.New("{name} stands for each table of --from-table, and a query has no name"))
	case !c.readsFiles() && c.text("from-table") == "":
		return errs.Usage(errors.New("say which tables {name} stands for, as in --from-table 'public.*'"))
	case c.text("new-files") == "true" || c.text("archive") != "" || c.text("settle") != "":
		return errs.Usage(errors.New("with {name} all the files are loaded together, so leave out --new-files, --settle and --archive"))
	case c.writesTable():
		_, err := sqldb.SplitTableName(c.Destination())
		return err
	}
	return nil
}

func (c Command) matchFiles(ctx context.Context) (matches []match, err error) {
	patterns := strings.Split(c.text("file"), "\n")
	for i, path := range patterns {
		if glob, isFolder := location.AllIn(ctx, path); isFolder {
			if patterns[i] = glob; c.text("format") == "" {
				if err := checkAllData(ctx, patterns[i]); err != nil {
					return nil, err
				}
			}
		}
	}
	objects, err := location.List(ctx, strings.Join(patterns, "\n"))
	if err != nil {
		return nil, err
	}
	template, _ := sqldb.SplitTableName(c.Destination()) // checked
	for _, object := range objects {
		stem, _ := object.Stem()
		name := row.Snake(stem)
		if name == "" || object.Pipe || strings.Contains(object.Name, "\n") {
			return nil, fmt.Errorf("%q gives no name for a table; rename it, or load it by itself", object.String())
		}
		matches = append(matches, match{name, object.String(), map[string]string{"file": object.Name, "table": tableFor(template, name)}})
	}
	return matches, nil
}

// checkAllData keeps a folder's README or half-sent file from becoming a table, and a file
// of data from being passed over.
func checkAllData(ctx context.Context, glob string) error {
	objects, err := location.List(ctx, glob)
	for _, object := range objects {
		if _, extension := object.Stem(); !slices.Contains(append(formats.Names(), "ndjson"), strings.TrimPrefix(extension, ".")) {
			return fmt.Errorf("%s may not be data; name the files to load, as in %s.csv", object, glob)
		}
	}
	return err
}

func (c Command) matchTables(ctx context.Context, target *sqldb.DB, log *slog.Logger) (matches []match, err error) {
	source := query.Source{URL: c.text(transfer.From), Table: c.text("from-table")}
	if source.URL == "" && c.text(transfer.Location) != "" {
		return nil, errs.Usage(fmt.Errorf("passwords are not stored, so give --from again, for %s", c.text(transfer.Location)))
	}
	tables, err := query.Tables(ctx, source, target, log)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		from := spell(t.Schema, t.Name)
		m := match{t.Name, "table " + from, map[string]string{"from-table": from}}
		if !c.writesTable() {
			m.params["out"] = fileFor(c.Destination(), t.Name)
		} else if m.params["table"], err = c.tableOf(ctx, target, t.Name); err != nil {
			return nil, err
		}
		matches = append(matches, m)
	}
	if c.writesTable() && target != nil && (source.URL == "" || c.text(transfer.Location) == target.Location) {
		return withoutCopies(ctx, target, matches)
	}
	return matches, nil
}

// tableOf names the copy of a table. It keeps the name's capitals, unless the target has
// the table without them.
func (c Command) tableOf(ctx context.Context, target *sqldb.DB, name string) (string, error) {
	template, _ := sqldb.SplitTableName(c.Destination()) // checked
	exact, folded := tableFor(template, name), tableFor(template, sqldb.LowerASCII(name))
	if exact == folded || target == nil {
		return exact, nil
	}
	return sqldb.View(ctx, target, func(ctx context.Context, tx sqldb.Tx) (string, error) {
		if found, err := tx.Describe(ctx, exact); found != nil || err != nil {
			return exact, err
		}
		if found, err := tx.Describe(ctx, folded); found != nil || err != nil {
			return folded, err
		}
		return exact, nil
	})
}

// withoutCopies leaves out the tables that the others are copied to. Within one schema,
// each run or restart would otherwise copy the copies.
func withoutCopies(ctx context.Context, db *sqldb.DB, matches []match) ([]match, error) {
	from, copies := map[string]string{}, map[string]bool{}
	for _, m := range matches {
		err := db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
			if from[m.name], err = db.Dialect.CanonicalName(ctx, tx, m.params["from-table"]); err != nil {
				return err
			}
			to, err := db.Dialect.CanonicalName(ctx, tx, m.params["table"])
			if copies[to] = true; err == nil && to == from[m.name] {
				return errs.Usage(fmt.Errorf("%s would be copied onto itself; name the other database with --from, or another schema in --table", m.origin))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(matches, func(m match) bool { return copies[from[m.name]] }), nil
}
