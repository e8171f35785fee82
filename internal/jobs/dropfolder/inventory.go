package dropfolder

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
)

// An inventory is the files that a table had when a run began, and those it has added.
type inventory struct {
	byPath        map[string]ledger.Entry
	byDigest      map[string]ledger.Entry
	byArchivePath map[string][]ledger.Entry
	// halfLoaded are the paths of the loads that have committed rows, and may go on.
	halfLoaded map[string]bool
}

// readInventory takes one query for any number of files. db may be nil.
func readInventory(ctx context.Context, db *sqldb.DB, name string) (*inventory, error) {
	v := &inventory{byPath: map[string]ledger.Entry{}, byDigest: map[string]ledger.Entry{}, byArchivePath: map[string][]ledger.Entry{}, halfLoaded: map[string]bool{}}
	if db == nil {
		return v, nil
	}
	return v, db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		t, err := increment.FindTable(ctx, tx, name)
		if err != nil {
			return err
		}
		empty, err := ledger.EmptyEntries(ctx, tx)
		if err != nil {
			return err
		}
		for _, e := range empty {
			v.byArchivePath[e.ArchivedAs] = append(v.byArchivePath[e.ArchivedAs], e)
		}
		entries, err := checkedEntries(ctx, tx, t, name)
		for _, e := range entries {
			if e.Ending == "" {
				v.halfLoaded[e.Path] = true
			} else if e.IsLoaded() {
				v.add(e)
			}
		}
		return err
	})
}

func (v *inventory) add(e ledger.Entry) {
	if !e.Vacated {
		v.byPath[e.Path] = e
	}
	if e.ArchivedAs != "" {
		v.byArchivePath[e.ArchivedAs] = append(v.byArchivePath[e.ArchivedAs], e)
	}
	if _, known := v.byDigest[e.Digest]; e.Digest != "" && (!known || e.State != ledger.Resent) {
		v.byDigest[e.Digest] = e
	}
}

// checkedEntries refuses a table whose rows do not bear its list of files out. Only
// the user knows whether the files are then to be loaded.
func checkedEntries(ctx context.Context, tx sqldb.Tx, t increment.Table, name string) ([]ledger.Entry, error) {
	entries, err := ledger.Entries(ctx, tx, t.Table)
	if err != nil {
		return nil, err
	}
	if t.Target == nil {
		return entries, checkNoneLost(entries, t, name, "no longer exists", func(ledger.Entry) bool { return true })
	}
	empty, err := t.Target.IsEmpty(ctx, tx)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && !empty && t.Target.IsReadable() {
		// A run that overlaps may have begun since the first look.
		if entries, err = ledger.Entries(ctx, tx, t.Table); err == nil && len(entries) == 0 {
			err = errUnlisted(name)
		}
		return entries, err
	}
	id, err := t.Target.ID(ctx, tx)
	if err != nil {
		return nil, err
	}
	if empty {
		return entries, checkNoneLost(entries, t, name, "is empty", func(ledger.Entry) bool { return true })
	}
	return entries, checkNoneLost(entries, t, name, "has been emptied or created anew", func(e ledger.Entry) bool {
		return e.State == ledger.Gone || e.Table == t.Name && table.IsRecreated(e.TableID, id)
	})
}

func checkNoneLost(entries []ledger.Entry, t increment.Table, name, state string, isLost func(ledger.Entry) bool) error {
	if slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Kept == ledger.KeepAlways }) {
		return nil
	}
	var lost []string
	for _, e := range entries {
		// An unfinished load finds out for itself, and a parent's rows may be in other partitions.
		if hasRows(e) && e.Ending != "" && e.Kept == "" && !slices.Contains(t.Parents, e.Table) && isLost(e) {
			lost = append(lost, e.Path)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	files := lost[0] + " was"
	if len(lost) > 1 {
		files = fmt.Sprintf("%d files were", len(lost))
	}
	return sqldb.Refusef("table %s %s, but %s loaded into it. To load what is there again, run 'files --table %s --forget'; to load only what is new, 'files --table %[4]s --keep', with --always if it is emptied by design",
		name, state, files, shell.Word(name))
}

func hasRows(e ledger.Entry) bool { return e.State == ledger.In || e.State == ledger.Gone }

func errUnlisted(name string) error {
	return sqldb.Refusef("table %s has rows, but no file is known to be in it, so any of these may be. "+
		"Name those that are by 'files --table %s --adopt FILE...', or if none is, run that with no FILE", name, shell.Word(name))
}

// checkUnlisted is checkedEntries for a database that has no ledger.
func checkUnlisted(ctx context.Context, tx sqldb.Tx, name string) error {
	target, err := table.FindTarget(ctx, tx, name)
	if target == nil || !target.IsReadable() {
		return err
	}
	if empty, err := target.IsEmpty(ctx, tx); err != nil || empty {
		return err
	}
	return errUnlisted(name)
}

// hasLedger is for commands that may not create one, nor bring it up to date.
func hasLedger(ctx context.Context, db *sqldb.DB) (bool, error) {
	state, err := migrate.Inspect(ctx, db, migrate.Ledger)
	if err != nil || state[migrate.Ledger] == 0 {
		return false, err
	}
	if state.Pending(db.Dialect, migrate.Ledger) != "" {
		return false, errs.Refuse(errors.New("the ledger in " + db.Location + " is from an older version; run 'migrate'"))
	}
	return true, nil
}
