package jobctx

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/tranche/tranche/internal/record/parse"
)

// A revision is a change to what Tranche's own readers and writers store for their
// workers. An older worker would ignore a setting that it does not know, and so
// misread records. The first release has revision 1.
const (
	// RevisionStyles added escapes, comments, time zones, currencies and nested values.
	RevisionStyles = parse.RevisionStyles
	// RevisionNightly added steps that are commands, sync, and a record's file and line.
	RevisionNightly = 3
	// RevisionExtensions added the formats and sinks of package ext, and an output's delimiter and decimal mark.
	RevisionExtensions = 4
	// Revision is this build's.
	Revision = RevisionExtensions
)

// revisionValue is one for the whole step, even among the writers of a sink.All.
const revisionValue = ".revision"

// RequireRevision keeps the step's chunks from workers of an older revision. It has
// an effect only until the step is open.
func RequireRevision(ctx context.Context, revision int) {
	v := scopeOf(ctx).Values
	if v == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.sealed && revision > v.stored.Revision() {
		encoded := json.RawMessage(strconv.Itoa(revision))
		v.stored.Own[revisionValue], v.changes[revisionValue] = encoded, encoded
	}
}

// Revision is the oldest that the step's workers may have.
func (s Stored) Revision() int {
	revision, _ := strconv.Atoi(string(s.Own[revisionValue])) // most steps have none
	return max(revision, 1)
}

// WorkerVersion returns a job's version as the step's workers are told it. Those of
// the first release compare nothing else, so a later revision has to change it.
func (s Stored) WorkerVersion(jobVersion string) string {
	if revision := s.Revision(); revision > 1 {
		return jobVersion + " on revision " + strconv.Itoa(revision) + " of Tranche"
	}
	return jobVersion
}
