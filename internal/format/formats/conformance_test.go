package formats_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	_ "github.com/tranche/tranche/ext/all"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/row"
)

// A sample is a file whose good records are sampleRows. A format's package is named
// after it, and lists its samples in testdata/samples.json.
type sample struct {
	// File is in the same folder.
	File    string
	Options format.Options
	// Facts is what is said to be detected.
	Facts string
	// Layout is the JSON that is stored, so it must never change.
	Layout json.RawMessage
	// Lines has the line of each good record, and Bad a part of each other's error.
	Lines []int64
	Bad   map[int64]string
}

const null = "<NULL>"

var (
	sampleTitles = []string{"id", "name", "city"}
	sampleRows   = [][]string{{"1", "Ann", "Oslo"}, {"2", "Zoë, Jr", null}, {"3", `Al "Bo"`, "Lima"}}
	discard      = func(notice.Notice) {}
)

func samplesOf(t *testing.T, f format.Format) (samples []sample) {
	folder := filepath.Join("..", f.Names()[0], "testdata")
	list, err := os.ReadFile(filepath.Join(folder, "samples.json"))
	require.NoError(t, err, "every format needs samples")
	decoder := json.NewDecoder(bytes.NewReader(list))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&samples))
	require.True(t, slices.ContainsFunc(samples, func(s sample) bool { return len(s.Bad) > 0 }), "some sample needs a bad record")
	require.True(t, slices.ContainsFunc(samples, func(s sample) bool { return s.Options.Format == "" }), "some sample must be recognized")
	for i := range samples {
		samples[i].Options.Path = filepath.Join(folder, samples[i].File)
	}
	return samples
}

func eachSample(t *testing.T, test func(*testing.T, format.Format, sample)) {
	for _, f := range formats.All() {
		t.Run(f.Names()[0], func(t *testing.T) {
			for _, s := range samplesOf(t, f) {
				t.Run(s.File, func(t *testing.T) { test(t, f, s) })
			}
		})
	}
}

// sent is what a manager sends of one file.
type sent struct {
	description string
	layout      format.Layout
	header      chunk.Header
	records     []format.Record
}

func send(t *testing.T, o format.Options) (s sent) {
	in, err := input.Open(t.Context(), o, nil)
	require.NoError(t, err)
	defer in.Close()
	s.description, s.layout = in.Describe()[0].String(), in.Layout()
	keep := func(r chunk.Record, fault error) {
		s.records = append(s.records, format.Record{Bytes: bytes.Clone(r.Bytes), Line: r.Line, Fault: fault})
	}
	require.NoError(t, input.Feed(t.Context(), in, discard, &chunk.Feed[struct{}]{
		Header: func(h chunk.Header) error { s.header = h; return nil },
		Raw:    func(r chunk.Record) error { keep(r, nil); return nil },
		Reject: func(r chunk.Record, fault error) error { keep(r, fault); return nil },
	}))
	return s
}

// bind does what a worker does, with nothing but the header.
func (s sent) bind(t *testing.T, selection format.Selection) (*format.Binding, error) {
	layout, err := formats.LayoutOf(s.header)
	require.NoError(t, err)
	return layout.Bind(selection)
}

type parsed struct {
	rows  [][]string
	lines []int64
	bad   map[int64]error
}

func (s sent) parse(t *testing.T, selection format.Selection) parsed {
	binding, err := s.bind(t, selection)
	require.NoError(t, err)
	p, parser := parsed{bad: map[int64]error{}}, binding.NewParser()
	for _, record := range s.records {
		fields, err := []row.Field(nil), record.Fault
		if err == nil {
			fields, err = parser.Parse(record.Bytes)
		}
		if err != nil {
			p.bad[record.Line] = err
			continue
		}
		var texts []string
		for _, field := range fields {
			if texts = append(texts, string(field.Text)); row.Nulls(nil).Has(field, row.Text) {
				texts[len(texts)-1] = null
			}
		}
		p.rows, p.lines = append(p.rows, texts), append(p.lines, record.Line)
	}
	return p
}

func selecting(titles ...string) format.Selection { return format.Selection{Names: row.Names(titles)} }

func TestNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range formats.All() {
		for _, name := range f.Names() {
			assert.False(t, seen[name], name)
			assert.NoError(t, formats.Check(format.Options{Format: name}))
			seen[name] = true
		}
	}
}

func TestFormatIsRecognized(t *testing.T) {
	eachSample(t, func(t *testing.T, f format.Format, s sample) {
		got := send(t, s.Options)
		assert.Equal(t, f.Names()[0], got.layout.Format)
		assert.Equal(t, s.Options.Path+": "+s.Facts, got.description)
		if s.Options.Format == "" {
			s.Options.Format = f.Names()[0]
			assert.Equal(t, got, send(t, s.Options), "naming the format changes nothing")
		}
	})
}

func TestLayoutReachesAWorker(t *testing.T) {
	eachSample(t, func(t *testing.T, _ format.Format, s sample) {
		got := send(t, s.Options)
		assert.Equal(t, string(s.Layout), string(got.header.Format))
		layout, err := formats.LayoutOf(got.header)
		require.NoError(t, err)
		assert.Equal(t, string(s.Layout), string(layout.JSON()))
		assert.Equal(t, got.layout.Names, layout.Names)
		assert.Equal(t, layout.Keyed(), len(layout.Names) == 0, "only a keyed layout has no names")
	})
}

func TestBadRecordsAreRejectedAndTheRestRead(t *testing.T) {
	eachSample(t, func(t *testing.T, _ format.Format, s sample) {
		got := send(t, s.Options).parse(t, selecting(sampleTitles...))
		assert.Equal(t, sampleRows, got.rows)
		assert.Equal(t, s.Lines, got.lines)
		assert.Len(t, got.bad, len(s.Bad))
		for line, problem := range s.Bad {
			assert.ErrorContains(t, got.bad[line], problem, "line %d", line)
		}
	})
}

func TestFieldsComeInTheSelectionsOrder(t *testing.T) {
	eachSample(t, func(t *testing.T, _ format.Format, s sample) {
		selection := selecting("City", "absent", "ID")
		selection.Optional, selection.IgnoreExtra = []int{1}, true
		var want [][]string
		for _, r := range sampleRows {
			want = append(want, []string{r[2], null, r[0]})
		}
		assert.Equal(t, want, send(t, s.Options).parse(t, selection).rows)
	})
}

func TestAFieldIsNotDroppedUnasked(t *testing.T) {
	eachSample(t, func(t *testing.T, _ format.Format, s sample) {
		got, selection := send(t, s.Options), selecting("id", "city")
		_, err := got.bind(t, selection)
		if got.layout.Keyed() {
			err = got.parse(t, selection).bad[s.Lines[0]]
		}
		assert.ErrorContains(t, err, "--ignore-extra")
	})
}

func TestAForkUsesNothingUp(t *testing.T) {
	eachSample(t, func(t *testing.T, _ format.Format, s sample) {
		objects, err := location.List(t.Context(), s.Options.Path)
		require.NoError(t, err)
		reader, err := formats.Open(t.Context(), format.File{Object: objects[0], Options: s.Options})
		require.NoError(t, err)
		defer reader.Close()
		want := send(t, s.Options).records
		for _, r := range []format.Reader{reader.Fork(), reader.Fork(), reader} {
			var got []format.Record
			require.NoError(t, r.Records(discard, func(record *format.Record) error {
				got = append(got, format.Record{Bytes: bytes.Clone(record.Bytes), Line: record.Line, Fault: record.Fault})
				return nil
			}))
			assert.Equal(t, want, got)
		}
		assert.Equal(t, objects[0].Size, reader.Progress())
	})
}

func TestFastPathEqualsTheParser(t *testing.T) {
	for _, f := range formats.All() {
		if _, offered := f.NewSyntax().(format.FastSyntax); !offered {
			continue
		}
		plain := 0
		for _, s := range samplesOf(t, f) {
			got := send(t, s.Options)
			binding, err := got.bind(t, selecting(sampleTitles...))
			require.NoError(t, err)
			fast, parser := binding.NewFastPath(), binding.NewParser()
			if fast == nil {
				continue
			}
			for _, record := range got.records {
				want, wantErr := parser.Parse(record.Bytes)
				fields, err := fast.Parse(record.Bytes)
				assert.Equal(t, want, fields)
				assert.Equal(t, wantErr, err)
				if ends := fast.FieldEnds(record.Bytes); len(ends) == len(sampleTitles) {
					start := 0
					for i, end := range ends {
						assert.Equal(t, want[i], format.PlainField(record.Bytes[start:end]))
						start = end + 1
					}
					plain++
				}
			}
		}
		assert.Positive(t, plain, "no sample of %s takes the fast path", f.Names()[0])
	}
}

var sampleOutput = format.EncoderOptions{Columns: []row.Column{{Name: "id", Kind: row.Integer}, {Name: "name", Kind: row.Text}, {Name: "city", Kind: row.Text}}}

func eachOutput(t *testing.T, test func(*testing.T, format.Output, format.Encoder)) {
	for _, f := range formats.All() {
		if writable, ok := f.(format.Writable); ok {
			for _, output := range writable.Outputs() {
				t.Run(output.Name, func(t *testing.T) { test(t, output, output.NewEncoder(sampleOutput)) })
			}
		}
	}
}

// reading returns a draft whose reads go through wrap.
func reading(draft []byte, wrap func(io.Reader) io.Reader) io.ReadSeeker {
	r := bytes.NewReader(draft)
	return struct {
		io.Reader
		io.Seeker
	}{wrap(r), r}
}

// pack requires what a restart relies on: the stamp, and the same bytes however the draft arrives.
func pack(t *testing.T, output format.Output, draft []byte) []byte {
	const stamp = "tranche:1:2;"
	var file, again bytes.Buffer
	require.NoError(t, output.Pack(t.Context(), &file, bytes.NewReader(draft), sampleOutput, stamp))
	require.NoError(t, output.Pack(t.Context(), &again, reading(draft, iotest.OneByteReader), sampleOutput, stamp))
	require.Equal(t, file.Bytes(), again.Bytes())
	require.Contains(t, file.String()[max(file.Len()-format.StampReach, 0):], stamp)
	broken := reading(draft, func(r io.Reader) io.Reader { return io.MultiReader(r, iotest.ErrReader(os.ErrClosed)) })
	require.ErrorIs(t, output.Pack(t.Context(), io.Discard, broken, sampleOutput, stamp), os.ErrClosed)
	return file.Bytes()
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	rows := append(slices.Clone(sampleRows), []string{"4", "", " a;b\t\\.\r\n\x01"}, []string{null, `\.`, "\ufeff"})
	eachOutput(t, func(t *testing.T, output format.Output, encoder format.Encoder) {
		content := encoder.Header()
		for _, r := range rows {
			var fields [][]byte
			for _, text := range r {
				if fields = append(fields, row.AppendText(nil, text)); text == null {
					fields[len(fields)-1] = []byte(row.Null)
				}
			}
			var err error
			content, err = encoder.AppendRow(content, bytes.Join(fields, []byte{'\t'}))
			require.NoError(t, err)
		}
		if output.Pack != nil {
			content = pack(t, output, content)
		}
		path := filepath.Join(t.TempDir(), "out."+output.Name)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		assert.Equal(t, rows, send(t, format.Options{Path: path}).parse(t, selecting(sampleTitles...)).rows)
	})
}

func TestABadRowIsNotWritten(t *testing.T) {
	eachOutput(t, func(t *testing.T, _ format.Output, encoder format.Encoder) {
		_, err := encoder.AppendRow(nil, row.Line("1\tAnn"))
		assert.ErrorContains(t, err, "2 fields for 3 columns")
		_, err = encoder.AppendRow(nil, row.Line("1\tAnn\t\xff"))
		assert.ErrorContains(t, err, "city")
	})
}

func TestAnOutputIsFoundByNameAndExtension(t *testing.T) {
	eachOutput(t, func(t *testing.T, output format.Output, _ format.Encoder) {
		for _, name := range append([]string{output.Name}, output.Aliases...) {
			for _, args := range [][2]string{{name, "out.txt"}, {"", "out." + name}, {"", "OUT." + strings.ToUpper(name) + ".GZ"}} {
				found, err := formats.OutputFor(args[0], args[1])
				require.NoError(t, err)
				assert.Equal(t, output.Name, found.Name)
			}
		}
	})
}
