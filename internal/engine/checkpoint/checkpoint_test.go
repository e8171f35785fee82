package checkpoint

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func digestOf(hashes ...uint64) (d Digest) {
	for _, hash := range hashes {
		d = d.Append(hash)
	}
	return d
}

// Ledgers hold these, so they can never change.
func TestStoredForms(t *testing.T) {
	assert.EqualValues(t, 1, digestOf(1))
	assert.EqualValues(t, uint64(2113342389168252643), digestOf(1, 2, 3))
	assert.EqualValues(t, uint64(2276086578473480690), digestOf(math.MaxUint64, 0, 1<<61-1, 1<<63))
	assert.EqualValues(t, uint64(130548393286459913), Digest(7).Join(11, 1e12))

	const stored = `{"prefix":{"count":2,"digest":"2305843009213693950"},"carried":[{"start":5,"count":1,"digest":"9","first_key":"YQ==","last_key":"Yg=="}]}`
	var c Checkpoint
	require.NoError(t, json.Unmarshal([]byte(stored), &c))
	assert.Equal(t, Checkpoint{Span{Count: 2, Digest: prime - 1}, []Span{{5, 1, 0, 9, []byte("a"), []byte("b")}}}, c)
}

func TestADigestIsThePolynomialAndJoins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hashes := rapid.SliceOf(rapid.Uint64()).Draw(t, "hashes")
		want := new(big.Int)
		for _, hash := range hashes {
			want.Mul(want, big.NewInt(base)).Add(want, new(big.Int).SetUint64(hash)).Mod(want, big.NewInt(prime))
		}
		require.EqualValues(t, want.Uint64(), digestOf(hashes...))
		cut := rapid.IntRange(0, len(hashes)).Draw(t, "cut")
		require.Equal(t, digestOf(hashes...), digestOf(hashes[:cut]...).Join(digestOf(hashes[cut:]...), int64(len(hashes)-cut)))
	})
}

// drawRecords has few different values, so that spans can match in many places.
func drawRecords(t *rapid.T, most int) []uint64 {
	return rapid.SliceOfN(rapid.Uint64Range(1, 3), 0, most).Draw(t, "records")
}

// drawChunks returns some of the chunks of input, in any order.
func drawChunks(t *rapid.T, input []uint64) (chunks []Span) {
	for at := 0; at < len(input); {
		n := rapid.IntRange(1, min(4, len(input)-at)).Draw(t, "size")
		if rapid.Bool().Draw(t, "committed") {
			chunks = append(chunks, Span{int64(at), int64(n), 0, digestOf(input[at : at+n]...), []byte{byte(at)}, []byte{byte(at + n - 1)}})
		}
		at += n
	}
	return rapid.Permutation(chunks).Draw(t, "order")
}

func TestACheckpointIsTheSameHoweverChunksArrive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input := drawRecords(t, 40)
		chunks := drawChunks(t, input)
		cut := rapid.IntRange(0, len(chunks)).Draw(t, "cut")
		all, earlier := Checkpoint{}.FoldAll(chunks), Checkpoint{}.FoldAll(chunks[:cut])
		require.Equal(t, all, earlier.FoldAll(chunks[cut:]))

		var records int64
		for _, c := range chunks {
			records += c.Count
		}
		require.Equal(t, records, all.Records())
		require.Equal(t, digestOf(input[:all.Watermark()]...), all.Prefix.Digest)
		end := all.Watermark()
		for _, s := range all.Carried {
			require.Greater(t, s.Start, end)
			end = s.End()
			require.Equal(t, Span{s.Start, s.Count, 0, digestOf(input[s.Start:end]...), []byte{byte(s.Start)}, []byte{byte(end - 1)}}, s)
		}

		folded := earlier.Fold(chunks[cut:])
		require.Equal(t, all.Prefix, folded.Prefix)
		require.Subset(t, earlier.Carried, folded.Carried)
		left := slices.DeleteFunc(chunks[cut:], func(s Span) bool { return s.Start < folded.Watermark() })
		require.Equal(t, all, folded.FoldAll(left))
	})
}

func locate(c Checkpoint, input []uint64) ([]Span, error) {
	l := NewLocator(c)
	for _, hash := range input {
		if found, ok := l.Located(); ok {
			return found, nil
		}
		if err := l.Next(hash); err != nil {
			return nil, err
		}
	}
	err := l.End()
	found, _ := l.Located()
	return found, err
}

// fits reports, by brute force, whether the spans of old occur in order in input.
func fits(spans []Span, old, input []uint64) bool {
	if len(spans) == 0 {
		return true
	}
	want := old[spans[0].Start:spans[0].End()]
	for at := 0; at+len(want) <= len(input); at++ {
		if slices.Equal(want, input[at:at+len(want)]) && fits(spans[1:], old, input[at+len(want):]) {
			return true
		}
	}
	return false
}

func TestSpansAreFoundExactlyWhenTheyAreThere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := drawRecords(t, 25)
		c := Checkpoint{}.FoldAll(drawChunks(t, old))
		found, err := locate(c, old)
		require.NoError(t, err)
		require.Equal(t, c.Carried, found, "an input that was not edited keeps its positions")

		from := rapid.IntRange(0, len(old)).Draw(t, "from")
		input := slices.Concat(old[:from], drawRecords(t, 3), old[rapid.IntRange(from, min(from+3, len(old))).Draw(t, "to"):])
		end := c.Watermark()
		there := int64(len(input)) >= end && slices.Equal(old[:end], input[:end]) && fits(c.Carried, old, input[end:])
		if found, err = locate(c, input); !there {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		require.Len(t, found, len(c.Carried))
		for i, s := range found {
			require.GreaterOrEqual(t, s.Start, end)
			end = s.End()
			require.Equal(t, old[c.Carried[i].Start:c.Carried[i].End()], input[s.Start:end])
		}
	})
}

func TestTheSearchIsBounded(t *testing.T) {
	c := Checkpoint{Carried: []Span{{Start: 1, Count: 1, Digest: digestOf(9)}}}
	found, err := locate(c, append(make([]uint64, 1+MaxShift), 9))
	require.NoError(t, err)
	assert.EqualValues(t, 1+MaxShift, found[0].Start)
	_, err = locate(c, append(make([]uint64, 3+MaxShift), 9))
	require.EqualError(t, err, "the input has changed between records 2 and 2, which are already committed")
}

func TestPlacesReadWell(t *testing.T) {
	a := Place{Source: "a.csv", Line: 7}
	assert.Equal(t, "a.csv line 7", a.Through(a))
	assert.Equal(t, "a.csv lines 7 to 9", a.Through(Place{Source: "a.csv", Line: 9}))
	assert.Equal(t, "a.csv line 7 to b.csv line 2", a.Through(Place{Source: "b.csv", Line: 2}))
	assert.Equal(t, "records 1 to 5", Place{}.Through(Place{Position: 4}))
}
