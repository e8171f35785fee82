package nights

import (
	"slices"
	"strconv"
)

// The model: what one sequential load does. It knows nothing of Tranche.

type mode string

const (
	appendMode   mode = "append"
	truncateMode mode = "truncate"
	upsertMode   mode = "upsert"
	syncMode     mode = "sync"
)

func (m mode) upserts() bool     { return m == upsertMode || m == syncMode }
func (m mode) replacesAll() bool { return m == truncateMode || m == syncMode }

// A record is a line of a file, or a row of the table. "" is NULL. Its tag is
// unique to the line, so that a row tells where it came from.
type record struct{ ID, Code, Parent, Region, Amount, Tag string }

// load applies records to the rows, one by one. A reference to the table itself
// is judged at the end, so the load is done again without the orphans.
func (t table) load(rows []record, m mode, records []record) (after, rejects []record) {
	if m == truncateMode {
		rows = nil
	}
	var orphans []record
	for {
		after, rejects = slices.Clone(rows), nil
		for _, r := range records {
			var written bool
			if !slices.Contains(orphans, r) {
				after, written = t.write(after, m, r)
			}
			if !written {
				rejects = append(rejects, r)
			}
		}
		known := len(orphans)
		for _, r := range records {
			if t.isOrphan(r, after) && slices.Contains(after, t.stored(r)) && !slices.Contains(orphans, r) {
				orphans = append(orphans, r)
			}
		}
		if len(orphans) != known {
			continue
		}
		if m == syncMode {
			after = withoutAbsent(after, records)
		}
		return after, rejects
	}
}

// withoutAbsent returns the rows whose id some record has, rejected or not.
func withoutAbsent(rows, records []record) []record {
	return slices.DeleteFunc(slices.Clone(rows), func(row record) bool {
		return !slices.ContainsFunc(records, func(r record) bool { return r.ID == row.ID })
	})
}

// write is one INSERT, or for an upsert one INSERT ... ON CONFLICT (id) DO UPDATE.
func (t table) write(rows []record, m mode, r record) (after []record, written bool) {
	replaces := func(row record) bool { return m.upserts() && row.ID == r.ID }
	if t.malformed(r) || t.vetoed(r) || slices.ContainsFunc(rows, func(row record) bool { return t.twins(row, r) && !replaces(row) }) {
		return rows, false
	}
	return append(slices.DeleteFunc(rows, replaces), t.stored(r)), true
}

// malformed reports whether r breaks a column's type or checks.
func (t table) malformed(r record) bool {
	if r.Amount == "" {
		return t.has(checks)
	}
	amount, err := strconv.Atoi(r.Amount)
	return err != nil || amount < 0 && t.has(checks)
}

// vetoed reports whether a trigger or the foreign key refuses r.
func (t table) vetoed(r record) bool {
	return t.has(refusingTrigger) && r.Amount == refusedAmount || t.has(foreignKey) && r.Region == unknownRegion
}

// twins reports whether a and b have the same value in a unique key.
func (t table) twins(a, b record) bool {
	return t.has(primaryKey) && a.ID == b.ID || t.has(secondKey) && a.Code == b.Code
}

func (t table) isOrphan(r record, rows []record) bool {
	return t.has(selfReference) && r.Parent != "" && !slices.ContainsFunc(rows, func(row record) bool { return row.ID == r.Parent })
}

// stored returns the row that r becomes.
func (t table) stored(r record) record {
	if amount, _ := strconv.Atoi(r.Amount); t.has(changingTrigger) && amount > highestAmount {
		r.Amount = strconv.Itoa(highestAmount)
	}
	return r
}
