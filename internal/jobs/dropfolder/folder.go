// Package dropfolder is load --new-files: it finds the files that a table lacks, has
// each loaded as an instance of its own, and archives them.
//
// It only plans. Each load checks again, under its table's lock, that it repeats
// nothing, so runs may overlap or be killed anywhere. inventory.go reads what the
// table has, file.go deals with one file, archive.go and recall.go move it away and
// back, and mend.go changes the list by hand.
package dropfolder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// A Folder is the files that a command names, as they were when it began.
type Folder struct {
	values  param.Values
	objects []location.Object
	table   string
	// ordered says that a file may only follow those before it, as in an upsert.
	ordered bool
	settle  time.Duration
	archive string
}

// Open lists the files of a load's parameters.
func Open(ctx context.Context, values param.Values) (f *Folder, err error) {
	f = &Folder{values: values, table: values.String("table"), ordered: values.String("mode") == "upsert", archive: values.String(load.Archive)}
	if f.settle, err = load.SettleTime(values); err != nil {
		return nil, err
	}
	if f.objects, err = location.ListPresent(ctx, values.String("file")); err != nil {
		return nil, err
	}
	return f, checkArchive(f.archive, values.String("file"))
}

// Params are those that it was opened with.
func (f *Folder) Params() param.Values { return f.values }

// A Request asks for one file to be loaded.
type Request struct {
	Path string
	// Launch has read the file. It is nil if Resume is set.
	Launch *load.Launch
	// Resume is an execution that has loaded all of the file, and died before it could say so.
	Resume int64
}

// A Runner does the loads.
type Runner struct {
	Store *store.Store
	Log   *slog.Logger
	// Launch runs an instance, and stops it when the context of [Folder.Load] ends.
	Launch func(Request) (Instance, error)
	// Report is told of each file that is news, in turn.
	Report func(File)
}

// pass is one run through the folder.
type pass struct {
	*Folder
	Runner
	// db is nil in a plan for a database that has no ledger.
	db        *sqldb.DB
	inventory *inventory
	// unfinished are the executions that new files have left, by path.
	unfinished map[string]history.Execution
	// parcels are the zip files to be archived, by path.
	parcels map[string]*parcel
	// notes are still to be saved.
	notes  []note
	dryRun bool
}

// Load loads what is new. The summary is filled in even with an error.
func (f *Folder) Load(ctx context.Context, r Runner) (Summary, error) {
	book, err := r.Store.Ledger(ctx)
	if err != nil {
		return Summary{}, err
	}
	p := &pass{Folder: f, Runner: r, db: book.DB}
	if err := p.findUnfinished(ctx); err != nil {
		return Summary{}, err
	}
	summary, err := p.run(ctx)
	return summary, cmp.Or(err, summary.err())
}

// Plan says what Load would do, and changes nothing. db is nil if it does not exist yet.
// Files are compared with the table's, and not with each other's records.
func (f *Folder) Plan(ctx context.Context, db *sqldb.DB) (Summary, error) {
	p := &pass{Folder: f, Runner: Runner{Report: func(File) {}}, dryRun: true}
	if db != nil {
		if exists, err := hasLedger(ctx, db); err != nil {
			return Summary{}, err
		} else if exists {
			p.db = db
		} else if err := db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error { return checkUnlisted(ctx, tx, f.table) }); err != nil {
			return Summary{}, err
		}
	}
	return p.run(ctx)
}

func (p *pass) findUnfinished(ctx context.Context) error {
	repository, err := p.Store.History(ctx)
	if err != nil {
		return err
	}
	executions, err := repository.Executions(ctx, history.Filter{Job: "load", Unfinished: true})
	p.unfinished = map[string]history.Execution{}
	for _, e := range executions {
		if params := e.Launch.V.Params; !e.Over() && params[load.NewFiles] == "true" && params["table"] == p.table {
			p.unfinished[params["file"]] = e
		}
	}
	return err
}

func (p *pass) run(ctx context.Context) (summary Summary, err error) {
	if p.inventory, err = readInventory(ctx, p.db, p.table); err != nil {
		return summary, err
	}
	if !p.dryRun {
		if err := p.recall(ctx, &summary); err != nil {
			return summary, err
		}
	}
	var blocker string
	for _, object := range p.inOrder() {
		if ctx.Err() != nil {
			return summary, errs.Mark(errs.ErrStopped, errors.New("stopped between two files"))
		}
		file, err := p.visit(ctx, object, blocker)
		if summary.add(file) {
			p.Report(file)
		}
		if err != nil && ctx.Err() != nil && !errors.Is(err, errs.ErrStopped) {
			err = errs.Mark(errs.ErrStopped, fmt.Errorf("stopped at %s", object))
		}
		if err != nil {
			return summary, err
		}
		if p.ordered && blocker == "" && file.Outcome.isOutstanding() {
			blocker = file.Path
		}
	}
	return summary, p.saveNotes(ctx)
}

// inOrder puts a half-done upsert first, as any other would overtake it.
func (p *pass) inOrder() []location.Object {
	if !p.ordered {
		return p.objects
	}
	var begun, others []location.Object
	for _, object := range p.objects {
		if p.inventory.halfLoaded[object.Label] {
			begun = append(begun, object)
		} else {
			others = append(others, object)
		}
	}
	return slices.Concat(begun, others)
}

// hasEnded reports whether an execution's step is done, whatever the repository says.
func (p *pass) hasEnded(ctx context.Context, e history.Execution) (bool, error) {
	done, err := ledger.Ledger{DB: p.db}.Completed(ctx, e.Token)
	return len(done) > 0, err
}
