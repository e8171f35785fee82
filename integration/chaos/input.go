package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tranche/tranche/integration/internal/exact"
)

type record = exact.Record

// A record with one of these names is not written.
const (
	unreadable = "unreadable" // in a file, its id is not a number
	invalid    = "invalid"    // importStep rejects it
	unwanted   = "unwanted"   // importStep filters it out
	refused    = "refused"    // it fails the table's check
)

// rejectPhase says where each kind of bad record is found out.
var rejectPhase = map[string]string{unreadable: "read", invalid: "process", refused: "write"}

// An input makes up a round's records.
type input struct {
	dice *rand.Rand
	size int
	// padding is how many bytes are added to each good name.
	padding int
}

// numbered returns records with distinct ids. Each of the flaws is the name of
// three of them.
func (in input) numbered(flaws ...string) []record {
	records, places := exact.Numbered(in.size), in.dice.Perm(in.size)
	for i := range records {
		records[i].Name += strings.Repeat("x", in.padding)
	}
	for i, flaw := range slices.Repeat(flaws, 3) {
		records[places[i]].Name = flaw
	}
	return records
}

// repeatKeys gives most records the id of an earlier one. Half of those are
// close to it, so that their chunks are in flight together.
func (in input) repeatKeys(records []record) {
	const nearby = 500
	for i := 1; i < len(records); i++ {
		switch in.dice.IntN(3) {
		case 0:
			records[i].ID = records[in.dice.IntN(i)].ID
		case 1:
			records[i].ID = records[i-1-in.dice.IntN(min(i, nearby))].ID
		}
	}
}

// old is the name in each of oldRows.
const old = "old"

// oldRows are what a table holds before a round. Half have ids that no input has.
func oldRows() (rows []record) {
	for id := int64(-49); id <= 50; id++ {
		rows = append(rows, record{ID: id, Name: old})
	}
	return rows
}

func lineOf(r record) string {
	if r.Name == unreadable {
		return fmt.Sprintf("%dx,%s", r.ID, r.Name)
	}
	return r.String()
}

func csvOf(records []record) ([]byte, error) {
	file := []byte("id,name\n")
	for _, r := range records {
		file = fmt.Appendln(file, lineOf(r))
	}
	return file, nil
}
