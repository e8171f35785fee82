package sink_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
)

type note struct {
	ID   int     `json:"id"`
	Text *string `csv:"The Text" db:"text" json:"text"`
}

func notes(texts ...string) (all []note) {
	for i, text := range texts {
		all = append(all, note{i + 1, &text})
	}
	return all
}

func readFile(t require.TestingT, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var in io.Reader = bytes.NewReader(content)
	switch filepath.Ext(path) {
	case ".gz":
		in, err = gzip.NewReader(in)
	case ".zst":
		in, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
	}
	require.NoError(t, err)
	content, err = io.ReadAll(in)
	require.NoError(t, err)
	return string(content)
}

func filesIn(t *testing.T, folder string) []string {
	paths, err := filepath.Glob(filepath.Join(folder, "*"))
	require.NoError(t, err)
	return paths
}

func TestFileFormats(t *testing.T) {
	db := writertest.Open(t, testbed.SQLite(t))
	items := append(notes("", "a,\"b\"\r\n", "=1+1"), note{ID: -4})
	for want, file := range map[string]sink.File[note]{
		"id,The Text\n1,\"\"\n2,\"a,\"\"b\"\"\r\n\"\n3,=1+1\n-4,\n": {Path: "a.CSV.gz"},
		"1\t\"\"\n2\t\"a,\"\"b\"\"\r\n\"\n3\t'=1+1\n-4\t\n":         {Path: "a.txt", Format: "tsv", NoHeader: true, EscapeFormulas: true},
		`{"id":1,"text":""}` + "\n" + `{"id":2,"text":"a,\"b\"\r\n"}` + "\n" +
			`{"id":3,"text":"=1+1"}` + "\n" + `{"id":-4,"text":null}` + "\n": {Path: "a.jsonl.zst"},
	} {
		file.Path = filepath.Join(t.TempDir(), file.Path)
		step := writertest.Start[note](t, db, file)
		require.NoError(t, step.Write(0, items...))
		assert.NoFileExists(t, file.Path)
		require.NoError(t, step.Finish())
		assert.Equal(t, want, readFile(t, file.Path))
	}
}

func TestFileRefusesAPathItCannotWrite(t *testing.T) {
	db, folder := writertest.Open(t, testbed.SQLite(t)), t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(folder, "folder.csv"), 0o700))
	for name, want := range map[string]string{"folder.csv": "not an ordinary file", "no/a.csv": "there is no folder", "a.ods": "does not tell the format", "a.xlsx": "tranche/ext/xlsx"} {
		assert.ErrorContains(t, writertest.New[note](t, db, sink.File[note]{Path: filepath.Join(folder, name)}).Launch(), want)
	}
}

func TestFileIsTheSameHoweverItWasWritten(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url)
		rapid.Check(t, func(r *rapid.T) {
			texts := rapid.SliceOfN(rapid.StringMatching(`[a ,;"\n\t\\.é=]*`), 1, 20).Draw(r, "texts")
			items, name := notes(texts...), rapid.SampledFrom([]string{"a.csv", "a.csv.gz", "a.csv.zst"}).Draw(r, "name")
			clean, broken := filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), name)
			step := writertest.Start[note](t, db, sink.File[note]{Path: clean})
			require.NoError(r, step.Write(0, items...))
			require.NoError(r, step.Finish())

			step = writertest.Start[note](t, db, sink.File[note]{Path: broken})
			writeInPieces(r, step, items)
			require.NoError(r, step.Finish())
			want, _ := os.ReadFile(clean)
			got, _ := os.ReadFile(broken)
			require.Equal(r, want, got)
			require.Equal(r, []string{broken}, filesIn(t, filepath.Dir(broken)))

			records, err := csv.NewReader(bytes.NewBufferString(readFile(r, broken))).ReadAll()
			require.NoError(r, err)
			require.Len(r, records, len(texts)+1)
			for i, text := range texts {
				require.Equal(r, []string{fmt.Sprint(i + 1), text}, records[i+1])
			}
		})
		assert.Zero(t, testbed.Get[int](t, db, `SELECT count(*) FROM tranche_part`))
	})
}

// writeInPieces deals the items out to batches, with checkpoints and restarts
// between them.
func writeInPieces(r *rapid.T, step *writertest.Step[note], items []note) {
	const batches = 4
	batchOf := rapid.SliceOfN(rapid.IntRange(0, batches-1), len(items), len(items)).Draw(r, "batches")
	for b := range batches {
		var batch []note
		watermark := len(items)
		for i, item := range items {
			if batchOf[i] == b {
				batch = append(batch, item)
			} else if batchOf[i] > b {
				watermark = min(watermark, i)
			}
		}
		require.NoError(r, step.WriteAt(func(i int) int64 { return int64(batch[i].ID - 1) }, batch, nil))
		if rapid.Bool().Draw(r, "checkpoint") {
			require.NoError(r, step.Checkpoint(int64(watermark)))
		}
		if rapid.Bool().Draw(r, "restart") {
			require.NoError(r, step.Launch())
		}
	}
}

func TestFileSurvives(t *testing.T) {
	db, items := writertest.Open(t, testbed.SQLite(t)), notes("a", "b", "c")
	const whole = "id,The Text\n1,a\n2,b\n3,c\n"
	begin := func(t *testing.T, name string) (step *writertest.Step[note], path, temporary string) {
		path = filepath.Join(t.TempDir(), name)
		step = writertest.Start[note](t, db, sink.File[note]{Path: path})
		require.NoError(t, step.Write(0, items[0]))
		require.NoError(t, step.Checkpoint(1))
		return step, path, filesIn(t, filepath.Dir(path))[0]
	}
	end := func(t *testing.T, step *writertest.Step[note], path string, from int64) {
		require.NoError(t, step.Write(from, items[from:]...))
		require.NoError(t, step.Finish())
		assert.Equal(t, whole, readFile(t, path))
		assert.Equal(t, []string{path}, filesIn(t, filepath.Dir(path)))
	}

	t.Run("a frozen manager's open file", func(t *testing.T) {
		step, path, temporary := begin(t, "a.csv")
		zombie, err := os.OpenFile(temporary, os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		defer zombie.Close()
		_, err = zombie.WriteString("not committed")
		require.NoError(t, err)
		require.NoError(t, step.Launch())
		require.NoError(t, zombie.Truncate(3))
		end(t, step, path, 1)
	})
	for name, harm := range map[string]func(string) error{
		"loss":   os.Remove,
		"damage": func(path string) error { return os.WriteFile(path, []byte("id,The Text\n1,X\n"), 0o600) },
	} {
		t.Run(name+" of the temporary file", func(t *testing.T) {
			step, path, temporary := begin(t, "a.csv")
			require.NoError(t, step.Write(2, note{ID: 99}))
			require.NoError(t, harm(temporary))
			require.NoError(t, step.Launch())
			require.Zero(t, step.Control.Committed)
			end(t, step, path, 0)
		})
	}
	for _, name := range []string{"a.csv", "a.csv.gz", "a.csv.zst"} {
		t.Run("a repeated finish of "+name, func(t *testing.T) {
			step, path, _ := begin(t, name)
			end(t, step, path, 1)
			end(t, step, path, 3)
			require.NoError(t, step.Launch())
			end(t, step, path, 3)
		})
	}
	t.Run("an edited input", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "a.csv")
		step := writertest.Start[note](t, db, sink.File[note]{Path: path})
		require.NoError(t, step.Write(0, items[1]))
		require.NoError(t, step.Write(1, items[2]))
		step.Control.Moves = []chunk.Move{{From: 0, To: 1, Count: 2}}
		require.NoError(t, step.Launch())
		require.NoError(t, step.Write(0, items[0]))
		end(t, step, path, 3)
	})
}

func TestAFileCanBeCheckedOutsideAJob(t *testing.T) {
	folder := t.TempDir()
	assert.NoError(t, sink.File[note]{Path: filepath.Join(folder, "notes.csv")}.Check(t.Context(), &chunk.Control{}))
	assert.ErrorContains(t, sink.File[note]{Path: filepath.Join(folder, "gone", "notes.csv")}.Check(t.Context(), &chunk.Control{}), "there is no folder")
}
