package sink_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
)

// textOfNotes sums up the ids.
func textOfNotes(path string) sink.Text[note] {
	summary := func(_ context.Context, count int64, sums map[string]int64) (string, error) {
		return fmt.Sprintf("[%d %d]", count, sums["id"]), nil
	}
	return sink.Text[note]{
		Path: path, Header: summary, Footer: summary,
		Render: func(n note) (string, error) { return *n.Text, nil },
		Sums:   func(n note) map[string]int64 { return map[string]int64{"id": int64(n.ID)} },
	}
}

func TestTextIsTheSameHoweverItWasWritten(t *testing.T) {
	db := writertest.Open(t, testbed.SQLite(t))
	rapid.Check(t, func(r *rapid.T) {
		texts := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b\n", "\xff\x00"}), 0, 12).Draw(r, "texts")
		path := filepath.Join(t.TempDir(), rapid.SampledFrom([]string{"a", "a.csv", "a.txt.gz"}).Draw(r, "name"))
		step := writertest.Start[note](t, db, textOfNotes(path))
		writeInPieces(r, step, notes(texts...))
		require.NoError(r, step.Finish())
		for range rapid.IntRange(0, 2).Draw(r, "finishes that did not commit") {
			if rapid.Bool().Draw(r, "restart") {
				require.NoError(r, step.Launch())
			}
			require.NoError(r, step.Finish())
		}
		summary := fmt.Sprintf("[%d %d]", len(texts), len(texts)*(len(texts)+1)/2)
		require.Equal(r, summary+strings.Join(texts, "")+summary, readFile(r, path))
		require.Equal(r, []string{path}, filesIn(t, filepath.Dir(path)))
	})
}

func TestTextsTotalsCountWhatTheFileHolds(t *testing.T) {
	db, items := writertest.Open(t, testbed.SQLite(t)), notes("a", "b")
	for name, mishap := range map[string]func(*testing.T, *writertest.Step[note], string){
		"a lost temporary file": func(t *testing.T, step *writertest.Step[note], path string) {
			require.NoError(t, os.Remove(filesIn(t, filepath.Dir(path))[0]))
			require.NoError(t, os.WriteFile(path, []byte("[1 1]x[1 1]"), 0o600))
			require.NoError(t, step.Launch())
			require.NoError(t, step.Write(0, items[0]))
		},
		"an input that grew after a finish that did not commit": func(t *testing.T, step *writertest.Step[note], _ string) {
			require.NoError(t, step.Finish())
			require.NoError(t, step.Launch())
		},
		"a header of another length in a finish that did not commit": func(t *testing.T, step *writertest.Step[note], path string) {
			dated := textOfNotes(path)
			dated.Header = func(context.Context, int64, map[string]int64) (string, error) { return "30 September", nil }
			step.Writer = dated
			require.NoError(t, step.Finish())
			step.Writer = textOfNotes(path)
			require.NoError(t, step.Launch())
		},
		"a footer that failed": func(t *testing.T, step *writertest.Step[note], path string) {
			failing := textOfNotes(path)
			failing.Footer = func(_ context.Context, _ int64, sums map[string]int64) (string, error) {
				clear(sums)
				return "", errors.New("no")
			}
			step.Writer = failing
			require.ErrorContains(t, step.Finish(), "its footer: no")
			require.NoFileExists(t, path)
			step.Writer = textOfNotes(path)
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "a.txt")
			step := writertest.Start[note](t, db, textOfNotes(path))
			require.NoError(t, step.Write(0, items[0]))
			require.NoError(t, step.Checkpoint(1))
			mishap(t, step, path)
			require.NoError(t, step.Write(1, items[1]))
			require.NoError(t, step.Finish())
			assert.Equal(t, "[2 3]ab[2 3]", readFile(t, path))
		})
	}
}

func TestAReplacedManagerLeavesItsSuccessorsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	text := textOfNotes(path)
	text.Footer = func(context.Context, int64, map[string]int64) (string, error) { // the next finishes meanwhile, with one more item
		return "[1 1]", errors.Join(os.Remove(filesIn(t, filepath.Dir(path))[0]), os.WriteFile(path, []byte("[2 3]ab[2 3]"), 0o600))
	}
	step := writertest.Start[note](t, writertest.Open(t, testbed.SQLite(t)), text)
	require.NoError(t, step.Write(0, notes("a")...))
	assert.Error(t, step.Finish())
	assert.Equal(t, "[2 3]ab[2 3]", readFile(t, path))
}

func TestTextRefuses(t *testing.T) {
	db, path := writertest.Open(t, testbed.SQLite(t)), filepath.Join(t.TempDir(), "a.txt")
	assert.ErrorContains(t, writertest.New[note](t, db, sink.Text[note]{Path: path}).Launch(), "Render is required")

	for _, id := range []int{math.MaxInt, math.MinInt} {
		step := writertest.Start[note](t, db, textOfNotes(path))
		require.NoError(t, step.Write(0, note{id, new("")}, note{id, new("")}))
		assert.ErrorContains(t, step.Finish(), `the sum "id" does not fit`)
	}

	text := textOfNotes(path)
	text.Sums = func(n note) map[string]int64 { return map[string]int64{*n.Text: 1} }
	assert.Equal(t, 1, rejectedItem(t, writertest.Start[note](t, db, text).Write(0, notes("a", "\xff")...)))

	step := writertest.Start[note](t, db, sink.File[note]{Path: path, Format: "csv"})
	step.Writer = text
	assert.ErrorContains(t, step.Write(0, notes("a")...), "the manager writes csv")
}
