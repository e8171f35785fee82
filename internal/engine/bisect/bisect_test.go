package bisect

import (
	"cmp"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var errBad = errors.New("bad")

// run writes records, of which those marked are bad. suspect is given the first
// bad one of a refused write.
func run(t require.TestingT, bad []bool, piece int, suspect func(int) int) (outcomes []bool, writes int) {
	require.NoError(t, Write(len(bad), piece, func(from, to int) (*Refusal, error) {
		writes++
		require.True(t, from == len(outcomes) && from < to && to-from <= piece, "write [%d, %d)", from, to)
		if i := slices.Index(bad[from:to], true); i >= 0 {
			return &Refusal{Err: errBad, Suspects: []int{suspect(from + i)}}, nil
		}
		outcomes = append(outcomes, make([]bool, to-from)...)
		return nil, nil
	}, func(i int, err error) error {
		require.Len(t, outcomes, i)
		require.Equal(t, errBad, err)
		outcomes = append(outcomes, true)
		return nil
	}))
	return outcomes, writes
}

func TestEachRecordIsSettledOnceInOrderWhateverTheSuspect(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bad := rapid.SliceOfN(rapid.Bool(), 1, 60).Draw(t, "bad")
		outcomes, writes := run(t, bad, rapid.IntRange(1, 70).Draw(t, "piece"), func(int) int { return rapid.IntRange(-2, 62).Draw(t, "suspect") })
		require.Equal(t, bad, outcomes)
		require.LessOrEqual(t, writes, 3*len(bad))
	})
}

func TestASearchGoesOnAfterErrorsAndPassesOverWhatIsSettled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bad, index := rapid.SliceOfN(rapid.Bool(), 1, 40).Draw(t, "bad"), rapid.IntRange(-2, 42)
		var outcomes []bool
		var search Search
		outages, writes, interruptedEnd := 5, 0, 0
		write := func(from, to int) (*Refusal, error) {
			writes++
			require.True(t, from == len(outcomes) && from < to && writes <= 5+3*len(bad), "write %d is of [%d, %d)", writes, from, to)
			require.Equal(t, cmp.Or(interruptedEnd, to), to, "an interrupted piece keeps its end")
			interruptedEnd = 0
			outage := outages > 0 && rapid.Bool().Draw(t, "outage")
			if !outage && !slices.Contains(bad[from:to], true) {
				outcomes = append(outcomes, bad[from:to]...)
				return nil, nil
			}
			settled := rapid.IntRange(from, to).Draw(t, "settled")
			outcomes = append(outcomes, bad[from:settled]...)
			refusal := &Refusal{errBad, rapid.SliceOfN(index, 0, 3).Draw(t, "suspects"), index.Draw(t, "before"), settled}
			if !outage {
				return refusal, nil
			}
			if outages--; settled < to {
				interruptedEnd = to
			}
			return refusal, errBad
		}
		reject := func(int, error) error { outcomes = append(outcomes, true); return nil }
		for err := errBad; err != nil; {
			err = search.Write(len(bad), len(bad), write, reject)
		}
		require.Equal(t, bad, outcomes)
	})
}

func TestOneBadRecordCostsFewWrites(t *testing.T) {
	for _, at := range []int{0, 700, 1023} {
		bad := make([]bool, 1024)
		bad[at] = true
		_, bisecting := run(t, bad, len(bad), func(int) int { return -1 })
		assert.LessOrEqual(t, bisecting, 21)
		_, told := run(t, bad, len(bad), func(i int) int { return i })
		assert.LessOrEqual(t, told, 4)
	}
}

func TestAnErrorEndsTheWork(t *testing.T) {
	assert.Equal(t, errBad, Write(4, 4, func(int, int) (*Refusal, error) { return nil, errBad }, nil))
	assert.Equal(t, errBad, Write(4, 4, func(int, int) (*Refusal, error) { return &Refusal{}, nil }, func(int, error) error { return errBad }))
}

func TestTheGaugeFollowsTheInput(t *testing.T) {
	var rare, frequent Estimator
	assert.False(t, rare.ExpectsRefusal())
	rare.Observe(10_000, 1)
	frequent.Observe(10_000, 1000)
	assert.True(t, rare.ExpectsRefusal())
	assert.Less(t, frequent.PieceSize(10_000), rare.PieceSize(10_000))
	for range 20 {
		frequent.Observe(10_000, 0)
	}
	assert.False(t, frequent.ExpectsRefusal())
	assert.Positive(t, frequent.PieceSize(0))
}
