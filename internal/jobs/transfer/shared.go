package transfer

import (
	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/connector/table"
)

// Shared is what the steps of several copies and exports have in common, for one
// execution, on the manager. The zero value is that of a job which runs alone.
type Shared struct {
	// Snapshots, if set, are what the sources are read in.
	Snapshots *query.Snapshots
	// Group, if set, is what the tables are published with, and Copies are its copies.
	Group  *table.Group
	Copies []tranche.Params
	// Spool, if set, takes an export to standard output.
	Spool *Spool
}

// Job returns the copy or export job, with a step that uses what is shared.
func (s Shared) Job(job tranche.Job) tranche.Job {
	if job.Steps = s.copySteps; job.Name == exportName {
		job.Steps = s.exportSteps
	}
	return job
}
