package depgraph_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/connector/table/internal/depgraph"
)

// record is upserted by id. Parent 0 is NULL.
type record struct {
	id, parent int
	bad        bool
}

// table checks foreign keys at the end of each statement.
type table struct {
	input    []record
	rows     map[int]int // the record that each id has
	rejected []int
}

var errRefused = errors.New("refused")

func (t *table) Write(_ context.Context, statements [][]int, keep bool) (*depgraph.Refusal, error) {
	rows := maps.Clone(t.rows)
	for _, statement := range statements {
		for _, i := range statement {
			if rows[t.input[i].id] = i; t.input[i].bad {
				return &depgraph.Refusal{Err: errRefused}, nil
			}
		}
		for _, i := range statement {
			if _, found := rows[t.input[i].parent]; !found && t.input[i].parent != 0 {
				return &depgraph.Refusal{Err: errRefused, ForeignKey: true}, nil
			}
		}
	}
	if keep {
		t.rows = rows
	}
	return nil, nil
}

func (t *table) Reject(_ context.Context, record int, _ error) error {
	t.rejected = append(t.rejected, record)
	return nil
}

// best returns the rows and rejects of the largest set of records that is consistent.
func best(input []record) (rows map[int]int, rejected []int) {
	for {
		rows = map[int]int{}
		for i, r := range input {
			if !slices.Contains(rejected, i) {
				rows[r.id] = i
			}
		}
		before := len(rejected)
		for i, r := range input {
			if _, found := rows[r.parent]; (r.bad || !found && r.parent != 0) && !slices.Contains(rejected, i) {
				rejected = append(rejected, i)
			}
		}
		if len(rejected) == before {
			return rows, rejected
		}
	}
}

func graphOf(input []record, exact bool) *depgraph.Graph {
	g, latest := depgraph.NewGraph(len(input), exact), map[int]int{}
	holders := map[int]*depgraph.Parents{}
	for i, r := range input {
		if holders[r.id] == nil {
			holders[r.id] = &depgraph.Parents{}
		}
		holders[r.id].Add(i)
	}
	for child, r := range input {
		if earlier, found := latest[r.id]; found {
			g.Replaces(child, earlier)
		}
		latest[r.id] = child
		if parents := holders[r.parent]; parents != nil {
			g.Needs(child, parents, errRefused)
		} else if r.parent != 0 {
			g.Orphan(child, errRefused)
		}
	}
	return g
}

func TestOnlyRecordsThatNoOrderCouldSaveAreRejected(t *testing.T) {
	for seed := range uint64(6000) {
		random := rand.New(rand.NewPCG(seed, 0))
		input := make([]record, 1+random.IntN(16))
		for i, id := range random.Perm(len(input)) {
			if seed%2 == 0 {
				id = random.IntN(len(input))
			}
			input[i] = record{id + 1, random.IntN(len(input) + 2), random.IntN(8) == 0}
		}
		rows, rejected := best(input)
		for _, exact := range []bool{true, false} {
			target := &table{input: input, rows: map[int]int{}}
			require.NoError(t, depgraph.Write(t.Context(), graphOf(input, exact), target, false))
			require.ElementsMatch(t, rejected, target.rejected, "exact %t: %v", exact, input)
			require.Equal(t, rows, target.rows, "exact %t: %v", exact, input)
		}
	}
}
