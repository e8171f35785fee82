// Package jobs lists the jobs of the stock command.
package jobs

import (
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/store/history"
)

// Target is the parameter that makes the target database part of an instance's
// identity. It has no value when that is the repository's own database.
const Target = "target"

// The job of a job file is known by its version, and has a parameter for the file's path.
const (
	FileVersion = history.JobFileVersion
	FilePath    = "job-file"
)

// Jobs returns the built-in jobs.
func Jobs() []tranche.Job {
	jobs := []tranche.Job{load.Job(), transfer.Copy(), transfer.Export()}
	for i := range jobs {
		jobs[i].Version = history.BuiltInVersion + jobs[i].Version
		jobs[i].Params = append(jobs[i].Params, tranche.Param{Name: Target, Help: "the database written to"})
	}
	return jobs
}

// Is reports whether the job is a built-in one, not a user's of the same name.
func Is(job tranche.Job) bool { return strings.HasPrefix(job.Version, history.BuiltInVersion) }

// IsDerived reports whether Tranche sets a parameter itself, so that it is neither a flag
// nor a key of a job file.
func IsDerived(param string) bool {
	return checks.IsHidden(param) || slices.Contains([]string{Target, load.Parent, transfer.Location, transfer.QueryArgs}, param)
}
