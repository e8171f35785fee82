package xlsx_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/ext/xlsx"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

type item = conformance.Item

// workbook is a path.
type workbook string

func (w workbook) save(t *testing.T, items ...item) {
	output, err := formats.OutputNamed("xlsx")
	require.NoError(t, err)
	options := format.EncoderOptions{Columns: []row.Column{{Name: "id", Kind: row.Integer}, {Name: "value", Kind: row.Text}}}
	encoder := output.NewEncoder(options)
	draft := encoder.Header()
	for _, i := range items {
		draft, err = encoder.AppendRow(draft, fmt.Appendf(nil, "%d\t%s", i.ID, i.Value))
		require.NoError(t, err)
	}
	var file bytes.Buffer
	require.NoError(t, output.Pack(t.Context(), &file, bytes.NewReader(draft), options, ""))
	require.NoError(t, os.WriteFile(string(w), file.Bytes(), 0o600))
}

func (w workbook) Reset(t *testing.T, only item) { w.save(t, only) }
func (workbook) BadValue() string                { return strings.Repeat("x", 32768) }

func (w workbook) Items(t *testing.T) (items []item) {
	reader := xlsx.Reader[item]{Path: string(w)}
	var decode func([]byte) (item, error)
	require.NoError(t, reader.Read(t.Context(), &chunk.Feed[item]{
		Header: func(h chunk.Header) (err error) { decode, err = reader.Decode(t.Context(), h); return err },
		Raw: func(r chunk.Record) error {
			i, err := decode(bytes.Clone(r.Bytes))
			items = append(items, i)
			return err
		},
	}))
	return items
}

func TestReaderConforms(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	workbook(filepath.Join(folder, "1.xlsx")).save(t, item{ID: 1, Value: "007"}, item{ID: 2, Value: "é"}, item{ID: 2, Value: "é"})
	workbook(filepath.Join(folder, "2.xlsx")).save(t, item{ID: 3, Value: `a,"b"`})
	conformance.Reader[item]{
		New:  func() chunk.Reader[item] { return xlsx.Reader[item]{Path: filepath.Join(folder, "*.xlsx")} },
		Show: func(i item) string { return fmt.Sprint(i) }, Want: []string{"{1 007}", "{2 é}", "{2 é}", `{3 a,"b"}`},
	}.Test(t, testbed.SQLite(t))
}

func TestWriterConforms(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "items.xlsx")
	conformance.Writer{Writer: sink.File[item]{Path: path}, Destination: workbook(path), Replaces: true, Atomic: true, Ordered: true}.Test(t, testbed.SQLite(t))
}

// tiny is xlsx with room for a header and two rows.
type tiny struct{ format.Format }

func (tiny) Names() []string                                        { return []string{"tiny"} }
func (tiny) Check(format.Options) error                             { return nil }
func (tiny) Recognizes(context.Context, *format.File) (bool, error) { return false, nil }
func (tiny) Outputs() []format.Output {
	small := full
	small.Name, small.MaxLines = "tiny", 3
	return []format.Output{small}
}

var full, _ = formats.OutputNamed("xlsx")

func init() { formats.Register(tiny{}) }

func TestTooManyRowsLeaveNoFile(t *testing.T) {
	t.Parallel()
	folder, kept := t.TempDir(), int64(3)
	rig := tranchetest.New(t, tranchetest.Config{Job: tranche.Job{Name: "report", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[source.FakeRow, source.FakeRow]{
			Name: "write", Reader: source.Fake{Rows: 5}, Writer: sink.All[source.FakeRow]{sink.File[source.FakeRow]{Path: filepath.Join(folder, "out.tiny")}},
			Process: func(_ context.Context, r source.FakeRow) (source.FakeRow, error) {
				if r.ID > kept {
					return r, chunk.ErrFilter
				}
				return r, nil
			},
		}}, nil
	}}})
	_, err := rig.Run(t.Context())
	require.ErrorContains(t, err, "more than the 2 rows that tiny holds")
	left, _ := os.ReadDir(folder)
	assert.Empty(t, left)

	kept = 2
	_, err = rig.Run(t.Context())
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(folder, "out.tiny"))
}
