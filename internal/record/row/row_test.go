package row_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// join and split take nil for NULL.
func join(fields []*string) (line row.Line) {
	for i, field := range fields {
		if i > 0 {
			line = append(line, '\t')
		}
		if field == nil {
			line = append(line, row.Null...)
		} else {
			line = row.AppendText(line, *field)
		}
	}
	return line
}

func split(line row.Line) (fields []*string) {
	for text, valid := range line.Fields() {
		fields = append(fields, nil)
		if valid {
			fields[len(fields)-1] = new(string(text))
		}
	}
	return fields
}

func TestEscaping(t *testing.T) {
	assert.Equal(t, `a\tb\r\n`+"\t"+`\N`+"\t\t"+`\\N`, string(join([]*string{new("a\tb\r\n"), nil, new(""), new(`\N`)})))
	assert.Equal(t, `x\\`, string(row.AppendText([]byte("x"), []byte(`\`))))
}

func TestRoundTrip(t *testing.T) {
	field := rapid.Ptr(rapid.StringOf(rapid.RuneFrom([]rune("\\\t\n\rNtnr.é\x00 "))), true)
	rapid.Check(t, func(t *rapid.T) {
		fields := rapid.SliceOfN(field, 1, 6).Draw(t, "fields")
		line := join(fields)
		before := string(line)
		require.Equal(t, fields, split(line))
		require.Equal(t, before, string(line), "reading leaves the line alone")
	})
}

func TestFieldsKeepAStrayBackslashAndCanStop(t *testing.T) {
	line := row.Line(`a\q` + "\t" + `b\`)
	assert.Equal(t, []*string{new(`a\q`), new(`b\`)}, split(line))
	for text := range line.Fields() {
		assert.Equal(t, `a\q`, string(text))
		break
	}
}

func TestPostgresReadsTheSameText(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	testbed.Exec(t, db, "CREATE TABLE t (n serial, s text)")
	want := []*string{nil, new(""), new(`\.`), new("\n\\.\n"), new(`\N`), new(`\x41\101\b`), new("a\tb\r\n\b\f\v"), new("日本 é")}
	var lines [][]byte
	for _, text := range want {
		lines = append(lines, join([]*string{text}))
	}
	require.NoError(t, db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		_, err := postgres.Copy(ctx, tx, "COPY t (s) FROM STDIN", slices.Values(lines))
		return err
	}))
	type stored struct{ S *string }
	var got []*string
	for _, r := range testbed.Query[stored](t, db, "SELECT s FROM t ORDER BY n") {
		got = append(got, r.S)
	}
	assert.Equal(t, want, got)
}

func TestEscapesAreFoundAtEveryOffset(t *testing.T) {
	for special, escaped := range map[string]string{"\\": `\\`, "\t": `\t`, "\n": `\n`, "\r": `\r`} {
		for before := range 20 {
			for after := range 20 {
				head, tail := strings.Repeat("a", before), strings.Repeat("é", after)
				require.Equal(t, head+escaped+tail, string(row.AppendText(nil, head+special+tail)))
			}
		}
	}
}
