package source_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/source"
)

// firstProblem returns the error that ends the read, or else the first bad record's.
func firstProblem[T any](t *testing.T, reader chunk.Reader[T]) string {
	t.Helper()
	_, bad, err := decodeAll(t.Context(), reader)
	if err != nil {
		return err.Error()
	}
	require.NotEmpty(t, bad)
	return bad[0]
}

func TestErrorsNameFieldsAndNotFlags(t *testing.T) {
	type record struct {
		N   float64   `fixed:"1-5"`
		Day time.Time `fixed:"6-15"`
	}
	csv := func(text string) chunk.Reader[record] { return source.CSV[record]{Path: fileOf(t, text)} }
	fixed := func(text string) chunk.Reader[record] { return source.Fixed[record]{Path: fileOf(t, text)} }
	json := func(text string) chunk.Reader[record] { return source.JSON[record]{Path: fileOf(t, text)} }
	for advice, reader := range map[string]chunk.Reader[record]{
		"month first; say which with DateFormat %d/%m/%Y or DateFormat %m/%d/%Y":      csv("n,day\n1,01/02/2024\n"),
		"or say which with DateFormat":                                                csv("n,day\n1,13/02/2024\n1,02/13/2024\n"),
		"say which with DateFormat %d/%m/%y or DateFormat %m/%d/%y":                   csv("n,day\n1,01/02/24\n"),
		"add Decimal . to read it as 1.234, or Decimal , to read it as 1234":          csv("n;day\n1.234;2024-01-02\n"),
		"say which with Delimiter":                                                    csv("n,x;day\n1,x;2\n"),
		"add NoQuotes if":                                                             csv("n,day\n1,2024-01-02\n2,\"2024-01-02\n"),
		"add NoHeader, or SkipLines -1 if":                                            csv("1,2024-01-02\n2,2024-01-03\n"),
		"SkipFooter 1 leaves it out, and if it is a row, PadRows":                     csv("n,day\n" + strings.Repeat("1,2024-01-02\n", 20) + "end\n"),
		"name its encoding with Encoding":                                             csv("n,day,\xef\xf0\xe8\xe2\xe5\xf2\n1,2024-01-02,\xef\xf0\xe8\xe2\xe5\xf2 \xec\xe8\xf0\n"),
		"for line 2 add SkipLines 1, and for line 1 add Delimiter none":               csv("title\nn,day\na,b\nc,d\n"),
		"add PadRows to take missing last fields as NULL, or SkipLines 1 if":          csv("Rain,by,day\nn,day\n1,2024-01-02\n2,2024-01-02\n"),
		"add Escape backslash, or Escape none":                                        csv("n,day\n1,\"2\\\"\"\n"),
		`add Comment "#"`:                                                             csv("n,day\n1,2024-01-02\n# dry\n2,2024-01-03\n"),
		`add Comment "#" with NoHeader`:                                               csv("# rain\n1,2024-01-02\n2,2024-01-03\n"),
		"add Lines":                                                                   json("[{}]\n[{}]\n"),
		"name it with Encoding":                                                       json("{\"é\":\"é\"}\n{\"é\":\"é\"}\n{\"a\":\"\xff\"}\n"),
		`"1,234" may have a decimal mark or a thousands separator; add Decimal . to`:  fixed("1,2342024-01-02\n"),
		`"01/02/2024" may have the day or the month first; say which with DateFormat`: fixed("1    01/02/2024\n"),
		"as the column's are; see Decimal":                                            source.CSV[record]{Path: fileOf(t, "n;day\n1.5;2024-01-02\n"), Decimal: ","},
		"as the column's are; see DateFormat":                                         source.CSV[record]{Path: fileOf(t, "n,day\n1,02.13.2024\n"), DateFormat: "%d/%m/%Y"},
	} {
		problem := firstProblem(t, reader)
		assert.Contains(t, problem, advice)
		assert.NotContains(t, problem, "--")
	}
}

func TestErrorsQuoteValuesAndPathsAsTheyAre(t *testing.T) {
	problem := firstProblem(t, source.CSV[dated]{Path: fileOf(t, "n,day\n1,2024-01-02\n--null,2024-01-02\n")})
	assert.Equal(t, `3: column "n": "--null" is not an integer`, problem)

	path := filepath.Join(t.TempDir(), "a--null.csv")
	require.NoError(t, os.WriteFile(path, []byte("n,day\n1,01/02/2024\n"), 0o600))
	problem = firstProblem(t, source.CSV[dated]{Path: path})
	assert.Contains(t, problem, "a--null.csv line 2")
	assert.Contains(t, problem, "say which with DateFormat")
}

func TestUnreadableRecordsNameFieldsToo(t *testing.T) {
	var reason error
	reader := source.CSV[struct{ S string }]{Path: fileOf(t, "s\ncaf\xe9\ncaf\xe9\ncafé\n")}
	require.NoError(t, reader.Read(t.Context(), &chunk.Feed[struct{ S string }]{
		Header: func(chunk.Header) error { return nil },
		Raw:    func(chunk.Record) error { return nil },
		Reject: func(_ chunk.Record, err error) error { reason = err; return nil },
	}))
	assert.ErrorContains(t, reason, "add Encoding windows-1252")
}

func TestTheLogNamesFieldsAndQuotesNoRecord(t *testing.T) {
	type record struct {
		Name string
		N    float64
	}
	var log bytes.Buffer
	ctx := jobctx.With(t.Context(), jobctx.Scope{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	text := "secret title\n\nname\tn\nsecret\\n\t7.125\n# secret\t2\nTotal\t3\n"
	require.NoError(t, source.CSV[record]{Path: fileOf(t, text)}.Read(ctx, &chunk.Feed[record]{
		Header: func(chunk.Header) error { return nil }, Raw: func(chunk.Record) error { return nil },
	}))
	for _, advice := range []string{"SkipLines 2", "Escape backslash", "add Decimal ,", "add Comment", "SkipFooter 1"} {
		assert.Contains(t, log.String(), advice)
	}
	assert.NotRegexp(t, `--|secret|7\.125`, log.String())
}
