package parquet_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	library "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/ext/parquet"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
)

// save writes a file with parquet-go, and so with none of Tranche's code.
func save[T any](t *testing.T, path string, rows []T, options ...library.WriterOption) string {
	require.NoError(t, library.WriteFile(path, rows, options...))
	return path
}

func TestReaderConforms(t *testing.T) {
	type item struct{ N int64 }
	folder := t.TempDir()
	save(t, filepath.Join(folder, "a.parquet"), []item{{1}, {2}, {3}}, library.MaxRowsPerRowGroup(2))
	save(t, filepath.Join(folder, "b.parquet"), []item{})
	save(t, filepath.Join(folder, "c.parquet"), []item{{4}, {5}})
	conformance.Reader[item]{
		New:  func() chunk.Reader[item] { return parquet.Reader[item]{Path: filepath.Join(folder, "*.parquet")} },
		Show: func(i item) string { return strconv.FormatInt(i.N, 10) }, Want: []string{"1", "2", "3", "4", "5"},
	}.Test(t, testbed.Postgres(t))
}

type storedItem struct {
	ID    int    `parquet:"id"`
	Value string `parquet:"value"`
}

type itemsFile string

func (f itemsFile) Reset(t *testing.T, only conformance.Item) {
	save(t, string(f), []storedItem{storedItem(only)})
}
func (itemsFile) BadValue() string { return "not UTF-8: \xff" }

func (f itemsFile) Items(t *testing.T) (items []conformance.Item) {
	stored, err := library.ReadFile[storedItem](string(f))
	require.NoError(t, err)
	for _, item := range stored {
		items = append(items, conformance.Item(item))
	}
	return items
}

func TestFileWriterConforms(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.parquet")
	conformance.Writer{Writer: sink.File[conformance.Item]{Path: path}, Destination: itemsFile(path), Replaces: true, Atomic: true, Ordered: true}.Test(t, testbed.Postgres(t))
}

func readAll[T any](t *testing.T, r parquet.Reader[T]) (items []T, err error) {
	var decode func([]byte) (T, error)
	err = r.Read(t.Context(), &chunk.Feed[T]{
		Header: func(h chunk.Header) (err error) { decode, err = r.Decode(t.Context(), h); return err },
		Raw: func(record chunk.Record) error {
			item, err := decode(append([]byte{}, record.Bytes...))
			items = append(items, item)
			return err
		},
	})
	return items, err
}

func TestStructsTakeEveryType(t *testing.T) {
	type point struct {
		X    float64
		Tags []string
	}
	type item struct {
		Uint64   *uint64
		Small    *float64
		Large    string
		LocalNs  *time.Time
		Bytes    []byte
		Words    []string
		Moments  []*time.Time
		Point    *point
		ByNumber map[int]string
	}
	items, err := readAll(t, parquet.Reader[item]{Path: everyType, Timezone: "Asia/Kolkata", Decimal: ","})
	require.NoError(t, err)
	first := items[0]
	assert.Equal(t, "1.234 9999999999999999999999999999.9999999999 1969-12-31T18:29:59.999Z 1700-01-01T00:00:00Z {1.5 [a b]} map[-2: 1:a]", fmt.Sprint(
		*first.Small, " ", first.Large, " ", first.LocalNs.UTC().Format(time.RFC3339Nano), " ", first.Moments[2].Format(time.RFC3339), " ", *first.Point, first.ByNumber))
	assert.Equal(t, []string{"", " a\tb\"c\\N\r\n", `\x41`, "Zoë 🙂"}, first.Words)
	assert.Equal(t, [][]byte{{}, {0, 0xff}, []byte(`\x41`)}, [][]byte{first.Bytes, items[1].Bytes, items[2].Bytes})
	assert.Equal(t, uint64(1<<64-1), *items[1].Uint64)
	assert.Zero(t, items[4])

	texts, err := readAll(t, parquet.Reader[struct{ Fixed string }]{Path: everyType})
	assert.Equal(t, "ab", texts[0].Fixed)
	assert.ErrorContains(t, err, `the bytes "\\x0000" are not text`)
}
