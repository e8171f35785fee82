// Package grants names, at once, the privileges that a launch lacks: on Tranche's tables,
// and on those that its commands read and write.
package grants

import (
	"cmp"
	"context"

	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
)

// A Command is the parameters of a built-in job, with its secrets.
type Command map[string]string

// Check refuses a launch that is sure to lack a privilege. It reads no input, so what only
// some columns need is named beside the rest, and otherwise left to the step's own check.
// target is the address of the store's target.
func Check(ctx context.Context, s *store.Store, target string, commands ...Command) error {
	var writes []sqldb.TableWrite
	for _, c := range commands {
		if mode, err := table.ParseMode(c["mode"]); err == nil && c["table"] != "" {
			writes = append(writes, sqldb.TableWrite{
				Name: c["table"], Mode: mode, Atomic: c["atomic"] == "true", AddsColumns: c["add-columns"] == "true", NoCreate: s.NoCreate(),
			})
		}
	}
	missing, err := s.MissingGrants(ctx, writes...)
	if err != nil {
		return err
	}
	if len(missing) == 0 && len(commands) == 1 { // its source is the next thing to be opened
		return nil
	}
	for _, c := range commands {
		if c["from-table"] != "" || c["query"] != "" {
			missing = append(missing, query.MissingGrants(ctx, query.Source{URL: cmp.Or(c[transfer.From], target), Table: c["from-table"], SQL: c["query"]})...)
		}
	}
	return missing.Refusal()
}
