// Package tally counts what became of records.
package tally

// Counts are in input records, except for Commits and Rollbacks.
type Counts struct {
	Written      int64 `db:"written" json:"written,omitempty"`
	Filtered     int64 `db:"filtered" json:"filtered,omitempty"`
	ReadSkips    int64 `db:"read_skips" json:"read_skips,omitempty"`
	ProcessSkips int64 `db:"process_skips" json:"process_skips,omitempty"`
	WriteSkips   int64 `db:"write_skips" json:"write_skips,omitempty"`
	// Commits counts chunks, and Rollbacks their failed attempts.
	Commits   int64 `db:"commits" json:"commits,omitempty"`
	Rollbacks int64 `db:"rollbacks" json:"rollbacks,omitempty"`
}

// Rejected counts the records that were skipped in any phase.
func (c Counts) Rejected() int64 { return c.ReadSkips + c.ProcessSkips + c.WriteSkips }

// Records counts the records that are accounted for.
func (c Counts) Records() int64 { return c.Written + c.Filtered + c.Rejected() }

// Plus returns the sum of two counts.
func (c Counts) Plus(d Counts) Counts {
	return Counts{
		Written:      c.Written + d.Written,
		Filtered:     c.Filtered + d.Filtered,
		ReadSkips:    c.ReadSkips + d.ReadSkips,
		ProcessSkips: c.ProcessSkips + d.ProcessSkips,
		WriteSkips:   c.WriteSkips + d.WriteSkips,
		Commits:      c.Commits + d.Commits,
		Rollbacks:    c.Rollbacks + d.Rollbacks,
	}
}

// Phase is where a record was rejected.
type Phase string

// The phases.
const (
	Read    Phase = "read"
	Process Phase = "process"
	Write   Phase = "write"
)

// Skip counts one record as rejected.
func (c *Counts) Skip(phase Phase) {
	switch phase {
	case Read:
		c.ReadSkips++
	case Process:
		c.ProcessSkips++
	case Write:
		c.WriteSkips++
	}
}

// Minus returns what c has beyond other.
func (c Counts) Minus(other Counts) Counts {
	return c.Plus(Counts{-other.Written, -other.Filtered, -other.ReadSkips, -other.ProcessSkips, -other.WriteSkips, -other.Commits, -other.Rollbacks})
}
