package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file gives a new table the keys of the one that it is a copy of (keydesign.go).
// SQLite takes them only as the table is created. PostgreSQL gets its indexes and foreign
// keys in Finish, where they cost least, and until then the table is marked as lacking them.

// A keyStatement adds one index or foreign key.
type keyStatement struct {
	What string `json:"what"`
	SQL  string `json:"sql"`
}

// foreignKeysValue holds those of a group's member until all the tables have their rows.
const foreignKeysValue = chunk.Value[[]keyStatement](".table.foreignKeys")

// create creates the table, with the keys that cannot wait.
func (s session) create(ctx context.Context, checked *load) error {
	if s.Keys == nil {
		return s.tx.ExecAll(ctx, checked.Create)
	}
	name, err := s.tx.DB.Dialect.ParseTableName(s.Name)
	if err != nil {
		return err
	}
	l := s.bind(ctx, &sqldb.Plan{Name: s.Name, Table: name.SQL(), Given: checked.Given})
	d, err := s.designKeys(ctx, l)
	if err != nil {
		return err
	}
	// Not as it was planned, since a parent may have come or gone.
	create, err := d.createStatement(s.tx.DB.Dialect, s.Name)
	if err == nil {
		err = s.tx.ExecAll(ctx, create)
	}
	if err != nil {
		return err
	}
	if len(d.lacking) > 0 {
		l.Log.Warn(fmt.Sprintf("table %s is created without these of its source: %s", s.Name, strings.Join(d.lacking, "; ")))
	}
	if mark := l.loader.KeyStatements().Mark; mark != "" {
		return s.tx.ExecAll(ctx, mark)
	}
	return l.addIndexes(ctx, d)
}

// finishKeys adds the keys that the table is marked as lacking, whichever instance has
// created it, and moves any table's sequences on.
func (s session) finishKeys(ctx context.Context, l *load) error {
	if s.Keys == nil {
		return nil
	}
	d, err := s.designKeys(ctx, l)
	if err != nil {
		return err
	}
	if err := l.loader.AdvanceSequences(ctx, d.Numbered); err != nil {
		return err
	}
	statements, marked := l.loader.KeyStatements(), false
	if statements.IsMarked != "" {
		err = s.tx.GetContext(ctx, &marked, statements.IsMarked, l.Table)
	}
	if !marked {
		return err
	}
	if err := s.tx.ExecAll(ctx, statements.Unmark); err != nil {
		return err
	}
	if err := l.addIndexes(ctx, d); err != nil {
		return err
	}
	var foreignKeys []keyStatement
	for _, key := range d.foreignKeys {
		foreignKeys = append(foreignKeys, keyStatement{key.What, "ALTER TABLE " + l.Table + " ADD " + key.SQL})
	}
	if s.Group != nil {
		return foreignKeysValue.Set(ctx, foreignKeys)
	}
	return l.addKeys(ctx, foreignKeys...)
}

func (l *load) addIndexes(ctx context.Context, d *keyDesign) error {
	for _, index := range d.Indexes {
		name, err := l.freeName(ctx, index.Name)
		if err != nil {
			return err
		}
		statement := "CREATE INDEX " + name + " ON " + l.Table + " " + index.Definition
		if index.Constraint && d.addsLater {
			statement = "ALTER TABLE " + l.Table + " ADD CONSTRAINT " + name + " UNIQUE (" + sqldb.QuoteAll(index.Columns) + ")"
		} else if index.Unique {
			statement = "CREATE UNIQUE" + strings.TrimPrefix(statement, "CREATE")
		}
		if err := l.addKeys(ctx, keyStatement{"index " + index.Name, statement}); err != nil {
			return err
		}
	}
	return nil
}

// freeName returns the quoted name for an index: the wanted one, unless that is taken.
func (l *load) freeName(ctx context.Context, wanted string) (string, error) {
	const most = 1000
	for n, name := 2, wanted; n < most; n++ {
		var taken bool
		if err := l.Tx.GetContext(ctx, &taken, l.loader.KeyStatements().NameTaken, l.Table, name); err != nil || !taken {
			return sqldb.Quote(name), err
		}
		name = fmt.Sprintf("%s_%d", strings.ToValidUTF8(wanted[:min(len(wanted), 59)], ""), n) // in 63 bytes
	}
	return "", fmt.Errorf("table %s: there is no free name for a copy of index %s", l.Name, wanted)
}

// addKeys fails if the rows break a key. Of one that this database cannot make, as for want
// of an extension, it warns.
func (l *load) addKeys(ctx context.Context, keys ...keyStatement) error {
	for _, key := range keys {
		if err := l.Tx.ExecAll(ctx, "SAVEPOINT tranche_key"); err != nil {
			return err
		}
		switch err := l.Tx.ExecAll(ctx, key.SQL); {
		case err == nil:
		case sqldb.Classify(err) == sqldb.BadData:
			return l.failKey(key, err)
		case !l.Tx.DB.Dialect.ErrorDetails(err).Unfit:
			return fmt.Errorf("cannot give table %s its source's %s: %w", l.Name, key.What, err)
		default:
			l.Log.Warn(fmt.Sprintf("table %s goes without its source's %s (%v); to add it later, run: %s", l.Name, key.What, err, key.SQL))
			if err := l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_key"); err != nil {
				return err
			}
		}
		if err := l.Tx.ExecAll(ctx, "RELEASE tranche_key"); err != nil {
			return err
		}
	}
	return nil
}

func (l *load) failKey(key keyStatement, refusal error) error {
	problem := fmt.Errorf("the rows of table %s break its source's %s: %s", l.Name, key.What, sqldb.WithDetail(refusal).Error())
	if l.Staged {
		return errs.Mark(errs.ErrRestage, errs.Advise(problem, "nothing was published. Fix the source, or leave out --with-keys, and run the command again"))
	}
	return errs.Advise(problem, "they are in the table. Fix them there or add their parents, or leave out --with-keys, and run the command again")
}

// addHeldForeignKeys is the last of a group's phases.
func addHeldForeignKeys(ctx context.Context, step *chunk.Control) error {
	keys, _ := foreignKeysValue.Get(ctx)
	if len(keys) == 0 {
		return nil
	}
	_, l, err := Writer{}.reopen(ctx, step)
	if err != nil {
		return err
	}
	return l.addKeys(ctx, keys...)
}
