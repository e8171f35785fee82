// Package grants names, at once, the privileges that a launch lacks: on Tranche's tables,
// and on those that its load, copy and export commands read and write.
//
// It reads no input. So what only some columns need is named beside a privilege that is
// sure to be missing, and is otherwise left to the step, which checks its plan.
package grants

import (
	"context"
	"maps"
	"strings"

	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
)

// A Command is a built-in job with its parameters.
type Command struct {
	Params param.Values
	// Together says that it is published with others, and so is atomic whatever they say.
	Together bool
	// Alone says that it is all of the launch, which is about to open its source anyway.
	Alone bool
}

// Check refuses a launch of these commands if it is sure to lack a privilege.
func Check(ctx context.Context, s *store.Store, commands ...Command) error {
	sources, writes := usesOf(commands, s.NoCreate())
	missing, err := s.MissingGrants(ctx, writes...)
	if err != nil || len(missing) == 0 && len(commands) == 1 && commands[0].Alone {
		return err
	}
	return append(missing, query.MissingGrants(ctx, s.Target(), sources...)...).Refusal()
}

// CheckTables is Check for commands that a running job has just found.
func CheckTables(ctx context.Context, target *sqldb.DB, commands ...Command) error {
	sources, writes := usesOf(commands, false)
	missing, err := target.MissingGrants(ctx, sqldb.Needs{Writes: writes})
	if err != nil {
		return err
	}
	return append(missing, query.MissingGrants(ctx, target, sources...)...).Refusal()
}

func usesOf(commands []Command, noCreate bool) (sources []query.Source, writes []sqldb.TableWrite) {
	for _, c := range commands {
		p := c.Params.Storable()
		maps.Copy(p, c.Params.WithRole(param.Secret))
		if p["from-table"] != "" || p["query"] != "" {
			sources = append(sources, query.Source{URL: p[transfer.From], Table: p["from-table"], SQL: p["query"]})
		}
		if mode, err := table.ParseMode(p["mode"]); err == nil && p["table"] != "" && !strings.Contains(p["table"], "{name}") && !connector.IsRemote(p["table"]) {
			writes = append(writes, sqldb.TableWrite{
				Name: p["table"], Mode: mode, Atomic: c.Together || p["atomic"] == "true", AddsColumns: p["add-columns"] == "true", NoCreate: noCreate,
			})
		}
	}
	return sources, writes
}
