package source_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func startsWith(prefix string) func(string) bool {
	return func(line string) bool { return strings.HasPrefix(line, prefix) }
}

func joinLines(lines []string) (string, error) {
	if i := slices.IndexFunc(lines, startsWith("bad")); i >= 0 {
		return "", fmt.Errorf("parsing: %w", source.AtLine(i, errors.New("it is bad")))
	}
	return strings.Join(lines, "|"), nil
}

// readLines describes each record, and returns the log too.
func readLines(t *testing.T, reader source.Lines[string]) (records []string, log string, err error) {
	var logged bytes.Buffer
	ctx := jobctx.With(t.Context(), jobctx.Scope{Logger: slog.New(slog.NewTextHandler(&logged, nil))})
	reader.Parse = joinLines
	parse, err := reader.Decode(ctx, chunk.Header{})
	require.NoError(t, err)
	feed := &chunk.Feed[string]{Header: func(chunk.Header) error { return nil }}
	feed.Reject = func(r chunk.Record, reason error) error {
		records = append(records, fmt.Sprintf("%d %q: %v", r.Line, r.Bytes, reason))
		return nil
	}
	feed.Raw = func(r chunk.Record) error {
		item, err := parse(r.Bytes)
		if err != nil {
			return feed.Reject(r, err)
		}
		records = append(records, fmt.Sprint(r.Line, " ", item))
		return nil
	}
	err = reader.Read(ctx, feed)
	return records, logged.String(), err
}

func TestLinesFindsRecords(t *testing.T) {
	type reader = source.Lines[string]
	begins, ends, skip := startsWith("<"), func(line string) bool { return strings.HasSuffix(line, ">") }, startsWith("#")
	const noBeginning = "the record lacks its first line: this is not one that begins a record"
	for name, c := range map[string]struct {
		reader
		text string
		want []string
	}{
		"one each": {reader{}, "\ufeffa\r\n \r\n# b\rbad\n\x1a", []string{"1 a", "3 # b", `4 "bad": parsing: it is bad`}},
		"empty":    {reader{Begins: begins, Ends: ends}, "", nil},
		"begun":    {reader{Begins: begins, Skip: skip}, "#\nx\ny\n<a\n\n#\nb\n\n<c\n# end\n", []string{`2 "x\ny": ` + noBeginning, "4 <a||b", "9 <c"}},
		"ended": {reader{Ends: ends}, "\na\nb>\n>\nc\n\n", []string{
			"2 a|b>", "4 >", `5 "c": the record lacks its last line: the file ends before one`}},
		"indented": {reader{Begins: func(line string) bool { return !strings.HasPrefix(line, " ") }}, "\na\n b\n\nc\n\n\x1a\n", []string{"2 a| b", "5 c"}},
		"both": {reader{Begins: begins, Ends: ends}, "<a\n<b>\nx\ny>\nz\n<c\r\nd>", []string{
			`1 "<a": the record is cut short: the next begins on line 2 before a line has ended it`,
			"2 <b>", `3 "x\ny>": ` + noBeginning, `5 "z": ` + noBeginning, "6 <c|d>"}},
		"paragraphs": {reader{Ends: func(line string) bool { return line == "" }}, "\na\nb\n\n\nc\n\n", []string{"2 a|b|", "6 c|"}},
		"named line": {reader{Ends: ends, Skip: skip}, "a\n#\nbad\n>\n", []string{`1 "a\n#\nbad\n>": line 3 of the record: parsing: it is bad`}},
		"NUL":        {reader{Ends: ends}, "abcd\n\x00>\n", []string{`1 "abcd\n\x00>": line 2 of the record: ` + format.ErrNUL.Error()}},
		"detected":   {reader{Begins: startsWith("é")}, "\xe9 caf\xe9\nb\n\xe9\n", []string{"1 é café|b", "3 é"}},
		"UTF-16":     {reader{Ends: ends}, "\xff\xfea\x00\n\x00>\x00\n\x00", []string{"1 a|>"}},
		"named":      {reader{Encoding: "windows-1251"}, "\xe4\xe0\n", []string{"1 да"}},
	} {
		c.Path = fileOf(t, c.text)
		records, log, err := readLines(t, c.reader)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, records, name)
		assert.Equal(t, c.want == nil, strings.Contains(log, "has no records"), name)
		assert.NotContains(t, log, "Comment", name)
		assert.NotContains(t, log, "may be cut short", name)
	}
}

func TestLinesPointsOutAFileThatMayBeCutShort(t *testing.T) {
	records, log, err := readLines(t, source.Lines[string]{Path: fileOf(t, "<a\n12"), Begins: startsWith("<")})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 <a|12"}, records)
	assert.Contains(t, log, "in.txt line 2: the file ends without a line end")
}

func TestLinesBoundsARecord(t *testing.T) {
	path := fileOf(t, ">\n"+strings.Repeat(strings.Repeat("a", 1<<20)+"\n", 64))
	_, _, err := readLines(t, source.Lines[string]{Path: path, Ends: startsWith(">")})
	assert.ErrorContains(t, err, "in.txt line 2: the record has no end within the limit of 64 MiB, which it reaches on line 65")
}

func TestLinesNeedsAParser(t *testing.T) {
	assert.ErrorIs(t, source.Lines[string]{Path: fileOf(t, "a\n")}.Read(t.Context(), nil), errs.ErrUsage)
	assert.NoError(t, source.AtLine(0, nil))
}

// rereadRejects runs a job, saves its rejects, and describes the records of each file that they make.
func rereadRejects(t *testing.T, reader source.Lines[string]) (files [][]string) {
	folder := t.TempDir()
	reader.Parse = joinLines
	app := cli.App{Stdout: io.Discard, Stderr: io.Discard, Jobs: []tranche.Job{{Name: "j", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[string, string]{
			Name: "s", Reader: reader, Writer: sink.File[string]{Path: filepath.Join(folder, "out.jsonl")}, SkipLimit: "2",
		}}, nil
	}}}}
	db := "--db=" + filepath.Join(folder, "j.db")
	require.Zero(t, app.Run(t.Context(), []string{"run", "j", db}))
	require.Zero(t, app.Run(t.Context(), []string{"rejects", "--out", filepath.Join(folder, "saved.txt"), db}))

	paths, err := filepath.Glob(filepath.Join(folder, "saved*"))
	require.NoError(t, err)
	for _, reader.Path = range paths {
		records, _, err := readLines(t, reader)
		require.NoError(t, err)
		files = append(files, records)
	}
	return files
}

func TestSavedRejectsAreReadRightlyDespiteANamedEncoding(t *testing.T) {
	assert.Equal(t, [][]string{{`1 "bad да": parsing: it is bad`, `2 "bad": parsing: it is bad`}},
		rereadRejects(t, source.Lines[string]{Path: fileOf(t, "bad \xe4\xe0\nbad\n"), Encoding: "windows-1251"}))
}

func TestSavedFragmentsDoNotJoin(t *testing.T) {
	assert.ElementsMatch(t, [][]string{
		{`1 "<a": the record is cut short: the file ends before a line has ended it`},
		{`1 "c\n>": the record lacks its first line: this is not one that begins a record`},
	}, rereadRejects(t, source.Lines[string]{Path: fileOf(t, "<a\n<b\n>\nc\n>\n"), Begins: startsWith("<"), Ends: startsWith(">")}))
}
