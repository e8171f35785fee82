package tranchetest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store"
)

// Context returns a context in which a test can call a processor, a task or a
// hook by itself, and the database that tranche.Lookup reads there. It runs no job.
//
// A chunk.Value can be set and got, so a test stands in for earlier steps by
// setting theirs. tranche.Logger writes to the test's output. tranche.Current
// has the job's name, the test's as the step's, and Config.Params, of which none
// is required.
func Context(t testing.TB, config Config) (context.Context, *sqlx.DB) {
	t.Helper()
	specs := graph.Specs(config.Job)
	for i := range specs {
		specs[i].Required = false
	}
	params, err := param.Bind(specs, config.Params)
	must(t, err)
	db, repo := newDatabase(t, config)
	return jobctx.With(t.Context(), jobctx.Scope{
		Values:    jobctx.NewValues(jobctx.Stored{}),
		Logger:    testLogger(t, slog.LevelDebug),
		DefaultDB: (*store.Store)(openRepo(t, repo)).Target(),
		Execution: jobctx.Execution{Job: config.Job.Name, Instance: 1, ID: 1, Step: t.Name(), Params: params.WithoutSecrets()},
	}), db.Pool()
}
