package intake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
)

// session is both an intake's input and its manager. The input is words: one
// that starts with # is a header, a dot is a tick of FlushStale, and ! an error.
// In a keyed input each word is its own key.
type session struct {
	chunkstep.Input // for ReadPartition, which only workers call
	words           string
	keyed           bool
	committed       checkpoint.Checkpoint
	maxBytes        int
	startOver       bool
	sendErr         error

	intake *Intake
	calls  []string
	sent   []cutter.Chunk
	moves  []chunk.Move
}

var errRead = errors.New("cannot read")

func (s *session) Ranged() bool   { return s.keyed }
func (*session) Fields() []string { return nil }

func (s *session) Read(_ context.Context, _ []string, keys chunk.Range, to chunkstep.Intake) (err error) {
	for i, word := range strings.Fields(s.words) {
		switch {
		case word == ".":
			s.intake.FlushStale()
		case word == "!":
			err = errRead
		case word[0] == '#':
			err = to.Header(chunk.Header{Source: word, Bytes: []byte(word)})
		case !s.keyed:
			err = to.Record(wire.Record{Line: int64(i + 1), Bytes: []byte(word)}, []byte(word), nil)
		case word > string(keys.After) && (keys.Before == nil || word < string(keys.Before)):
			err = to.Record(wire.Record{Bytes: []byte(word)}, []byte(word), []byte(word))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (*session) Access() partition.Access { return partition.Granted }

func (s *session) Check(first chunk.Header) (bool, error) {
	s.calls = append(s.calls, "check"+first.Source)
	return s.startOver, nil
}

func (s *session) Open(located checkpoint.Checkpoint, moves []chunk.Move) error {
	s.calls, s.moves = append(s.calls, fmt.Sprint("open@", located.Watermark())), moves
	return nil
}

func (s *session) Section(h chunk.Header, _ int64) (int64, error) {
	s.calls = append(s.calls, h.Source)
	return int64(len(s.calls)), nil
}

func (s *session) Send(c cutter.Chunk) error {
	decoded, err := wire.Decode(c.Message)
	text := fmt.Sprint(c.Span.Start, ":")
	for _, r := range decoded.Records() {
		text += string(r.Bytes[:1])
	}
	s.calls, s.sent = append(s.calls, text), append(s.sent, c)
	return errors.Join(err, s.sendErr)
}

// run returns the calls to the manager, with each chunk as position:initials.
func (s *session) run(ctx context.Context) (string, error) {
	if s.maxBytes == 0 {
		s.maxBytes = 1 << 30
	}
	s.intake = New(Config{Input: s, Committed: s.committed, Step: strings.Repeat("ab", 16), Epoch: 1, MaxRecords: 2, MaxBytes: s.maxBytes}, s)
	total, err := s.intake.Run(ctx)
	if err == nil {
		s.calls = append(s.calls, fmt.Sprint("total=", total))
	}
	return strings.Join(s.calls, " "), err
}

func (s *session) expect(t *testing.T, want string) {
	t.Helper()
	got, err := s.run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

// commit returns the checkpoint after some of a first run's chunks, from 0.
func (s *session) commit(t *testing.T, chunks ...int) (c checkpoint.Checkpoint) {
	_, err := s.run(t.Context())
	require.NoError(t, err)
	for _, i := range chunks {
		c = c.FoldAll([]checkpoint.Span{s.sent[i].Span})
	}
	return c
}

func TestChunksAreCutByCountAndHeader(t *testing.T) {
	(&session{}).expect(t, "check open@0 total=0")
	(&session{words: "#x"}).expect(t, "check#x open@0 total=0")
	s := &session{words: "#x a b c #empty #y d"}
	s.expect(t, "check#x open@0 #x 0:ab #y 2:c 3:d total=4")
	assert.Equal(t, "#x lines 2 to 3", s.sent[0].First.Through(s.sent[0].Last))
	assert.Equal(t, []int64{3, 3, 5}, []int64{s.sent[0].Section, s.sent[1].Section, s.sent[2].Section})
}

func TestOnlyALoneRecordMakesAChunkTooLarge(t *testing.T) {
	const limit = 400
	for size := 1; size < 2*limit; size++ {
		for _, keyed := range []bool{false, true} {
			s := &session{words: "a" + strings.Repeat("a", size/3) + " " + strings.Repeat("b", size) + " c", maxBytes: limit, keyed: keyed}
			assert.EqualValues(t, 0, s.commit(t).Records())
			for _, c := range s.sent {
				require.True(t, len(c.Message) <= limit || c.Span.Count == 1, "size %d", size)
			}
		}
	}
}

func TestASlowInputIsFlushedAtTheSecondTick(t *testing.T) {
	(&session{words: ". a . b c . . d"}).expect(t, "check open@0 0:ab 2:c 3:d total=4")

	s := &session{words: "a . . b c", sendErr: errors.New("gone")}
	calls, err := s.run(t.Context())
	require.ErrorIs(t, err, s.sendErr)
	assert.Equal(t, "check open@0 0:a", calls)
}

func TestAnInputThatIsCutShortIsNotComplete(t *testing.T) {
	calls, err := (&session{words: "a b c !"}).run(t.Context())
	require.ErrorIs(t, err, errRead)
	assert.Equal(t, "check open@0 0:ab 2:c", calls)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = (&session{words: "a"}).run(ctx)
	require.ErrorIs(t, err, context.Canceled)
}

func TestAResumeSendsOnlyTheGaps(t *testing.T) {
	committed := (&session{words: "#x a b c d e f g"}).commit(t, 0, 2)
	for words, c := range map[string]struct {
		want  string
		moves []chunk.Move
	}{
		"#x a b c d e f g":     {"check#x open@2 #x 2:cd 6:g total=7", nil},
		"#x a b C d e f":       {"check#x open@2 #x 2:Cd total=6", nil},
		"#x a b c d D e f g h": {"check#x open@2 #x 2:cd 4:D 7:gh total=9", []chunk.Move{{From: 4, To: 5, Count: 2}}},
		"#x a b e f":           {"check#x open@4 total=4", []chunk.Move{{From: 4, To: 2, Count: 2}}},
	} {
		s := &session{words: words, committed: committed}
		s.expect(t, c.want)
		assert.Equal(t, c.moves, s.moves, words)
	}
	for _, words := range []string{"", "#x a", "#x A b c d e f g", "#x a b c d e F g", "#x a b c d e X f g", "#x a b c d e", "#y a b c d e f g"} {
		calls, err := (&session{words: words, committed: committed}).run(t.Context())
		var lost *checkpoint.LostError
		assert.ErrorAs(t, err, &lost, words)
		assert.NotContains(t, calls, "open", words)
	}
}

func TestAKeyedResumeReadsOnlyBetweenCommittedKeys(t *testing.T) {
	committed := (&session{words: "a c e g i k m", keyed: true}).commit(t, 0, 2)
	s := &session{words: "b d e f j l m", keyed: true, committed: committed}
	s.expect(t, "check open@2 2:de 4:f 7:lm total=9")
	assert.Equal(t, []chunk.Move{{From: 4, To: 5, Count: 2}}, s.moves)
	assert.Equal(t, "d e", fmt.Sprintf("%s %s", s.sent[0].Span.FirstKey, s.sent[0].Span.LastKey))
}

func TestStartingOverSendsEverything(t *testing.T) {
	for _, keyed := range []bool{false, true} {
		for _, done := range [][]int{{0}, {1}, {0, 1}} {
			committed := (&session{words: "a b c d", keyed: keyed}).commit(t, done...)
			(&session{words: "a b c d", keyed: keyed, committed: committed, startOver: true}).expect(t, "check open@0 0:ab 2:cd total=4")
		}
	}
}

func TestALongGapIsSpooledToDisk(t *testing.T) {
	long := strings.Repeat("x", spoolMemory/2)
	words := fmt.Sprintf("#x a%s b%[1]s #y c%[1]s d e f g", long)
	first := &session{words: words}
	committed := first.commit(t, 2)

	folder := t.TempDir()
	t.Setenv("TMPDIR", filepath.Join(folder, "missing"))
	_, err := (&session{words: words, committed: committed}).run(t.Context())
	require.ErrorContains(t, err, "set TMPDIR")

	t.Setenv("TMPDIR", folder)
	again := &session{words: words, committed: committed}
	again.expect(t, "check#x open@0 #x 0:ab #y 2:cd 6:g total=7")
	for i := range 2 {
		assert.True(t, string(first.sent[i].Message) == string(again.sent[i].Message), "chunk %d has changed", i) //nolint:testifylint // too long to print
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)
}
