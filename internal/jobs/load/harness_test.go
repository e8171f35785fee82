package load

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

type flags = map[string]string

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func bindFlags(t testing.TB, path string, given flags) param.Values {
	t.Helper()
	var specs []param.Spec
	for _, p := range params() {
		specs = append(specs, param.Spec{Name: p.Name, Type: param.Type(p.Type), Required: p.Required, Default: p.Default, Role: param.Role(p.Role)})
	}
	all := flags{"file": path, "table": "t"}
	for name, value := range given {
		all[name] = value
	}
	values, err := param.Bind(specs, all)
	require.NoError(t, err)
	return values
}

// tableOf reads "id integer, note text default, twice integer generated". The empty
// text is no table.
func tableOf(columns string) *sqldb.Table {
	if columns == "" {
		return nil
	}
	existing := &sqldb.Table{Name: "t"}
	for text := range strings.SplitSeq(columns, ", ") {
		words := strings.Fields(text)
		column := sqldb.Column{
			Name: words[0], Kind: row.Kind(words[1]), Type: words[1], HasDefault: slices.Contains(words, "default"), Generated: slices.Contains(words, "generated"),
		}
		if structure := structureOf(words[1]); structure.Parts != nil || !slices.Contains(plainKinds, structure.Kind) {
			column.Kind, column.Structure = row.Other, &structure
		}
		existing.Columns = append(existing.Columns, column)
	}
	return existing
}

var plainKinds = []row.Kind{row.Text, row.Integer, row.Decimal, row.Float, row.Boolean, row.Date, row.Timestamp, row.Instant, row.Bytes, row.JSON, row.Other}

// structureOf reads a kind, or kinds within each other like array:range:date and composite:date+text.
func structureOf(text string) row.Structure {
	kind, parts, _ := strings.Cut(text, ":")
	s := row.Structure{Kind: row.Kind(kind), Separator: ",", Locale: row.MoneyLocale{Mark: ".", Symbol: "$"}}
	for part := range strings.FieldsFuncSeq(parts, func(r rune) bool { return r == '+' && s.Kind == row.Composite }) {
		s.Parts = append(s.Parts, structureOf(part))
	}
	return s
}

// launch plays the engine for the load's reader and planner, with no database.
type launch struct {
	values    *jobctx.Values
	committed int64

	columns string
	// rows are lines with | for tabs, "filtered", or "line N: " and an error.
	rows    []string
	lines   []row.Line
	header  chunk.Header
	rejects [][]byte
	log     bytes.Buffer
}

func run(t testing.TB, path, table string, given flags) (*launch, error) {
	t.Helper()
	l := &launch{values: jobctx.NewValues(jobctx.Stored{})}
	return l, l.run(t, path, table, given)
}

// restart is a launch that follows l, after some records were committed.
func (l *launch) restart() *launch {
	return &launch{values: jobctx.NewValues(l.values.Stored()), committed: 1}
}

func (l *launch) run(t testing.TB, path, table string, given flags) error {
	ctx := jobctx.With(t.Context(), jobctx.Scope{Values: l.values, Logger: slog.New(slog.NewJSONHandler(&l.log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	s, err := settingsOf(bindFlags(t, path, given))
	if err != nil {
		return err
	}
	rows := (*Launch)(nil).pipeline(s)
	var convert func([]byte, int64) (row.Line, error)
	return rows.Source.Read(ctx, &chunk.Feed[row.Line]{
		Reject: l.reject,
		Header: func(header chunk.Header) (err error) {
			if l.header = header; convert == nil {
				err = l.plan(ctx, rows, table)
			}
			if err == nil {
				convert, err = converterOf(ctx, rows, header)
			}
			return err
		},
		Raw: func(record chunk.Record) error {
			switch line, err := convert(bytes.Clone(record.Bytes), record.Line); {
			case errors.Is(err, chunk.ErrFilter):
				l.rows = append(l.rows, "filtered")
			case err != nil:
				return l.reject(record, err)
			default:
				l.rows, l.lines = append(l.rows, strings.ReplaceAll(string(line), "\t", "|")), append(l.lines, line)
			}
			return nil
		},
	})
}

func (l *launch) reject(record chunk.Record, reason error) error {
	l.rows, l.rejects = append(l.rows, fmt.Sprintf("line %d: %v", record.Line, reason)), append(l.rejects, bytes.Clone(record.Bytes))
	return nil
}

func (l *launch) plan(ctx context.Context, rows pipeline.Pipeline, table string) error {
	columns, err := rows.Columns(ctx, &chunk.Control{Committed: l.committed}, tableOf(table))
	var described []string
	for _, column := range columns {
		described = append(described, column.Name+" "+string(column.Kind))
	}
	l.columns = strings.Join(described, ", ")
	return err
}

// converterOf does to a record what a worker would.
func converterOf(ctx context.Context, rows pipeline.Pipeline, header chunk.Header) (func([]byte, int64) (row.Line, error), error) {
	reader := rows.Step(name, nil).(tranche.ChunkStep[row.Line, row.Line]).Reader
	transforming, ok := reader.(chunkstep.ProcessingDecoder[row.Line])
	if !ok {
		decode, err := reader.(chunk.Decoder[row.Line]).Decode(ctx, header)
		return func(raw []byte, _ int64) (row.Line, error) { return decode(raw) }, err
	}
	process, err := transforming.DecodeAndProcess(ctx, header, nil)
	return func(raw []byte, number int64) (row.Line, error) {
		line, _, err := process(raw, number)
		return line, err
	}, err
}

// example is an input with what must come of it.
type example struct {
	name, text string
	table      string
	flags      flags

	columns string
	// rows are exact, except that a bad record's need only start right.
	rows []string
	logs string
	// refusal is part of the error.
	refusal string
	// warns is part of a warning. Without it, there may be none.
	warns string
	// advice is flags that the error, the log or a bad record must name. The input is then
	// loaded again with them, and columns and rows are what comes of that.
	advice string
}

func check(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			if e.name == "" {
				e.name = "in.csv"
			}
			path := write(t, e.name, e.text)
			l, err := run(t, path, e.table, e.flags)
			if e.refusal != "" {
				require.ErrorContains(t, err, e.refusal)
			} else {
				require.NoError(t, err)
				require.Contains(t, l.logged(""), e.logs)
				l.requireWarning(t, e.warns)
			}
			if e.advice != "" {
				require.Contains(t, fmt.Sprintln(err, l.logged(""), l.rows), e.advice)
				l, err = run(t, path, e.table, withAdvice(e.flags, e.advice))
				require.NoError(t, err)
			} else if err != nil {
				return
			}
			if e.columns != "" {
				require.Equal(t, e.columns, l.columns)
			}
			for i, want := range e.rows {
				if i < len(l.rows) && strings.HasPrefix(want, "line ") && strings.HasPrefix(l.rows[i], want) {
					l.rows[i] = want
				}
			}
			require.Equal(t, e.rows, l.rows)
		})
	}
}

// logged returns the messages of a level, or all of them.
func (l *launch) logged(level string) (messages string) {
	for line := range bytes.Lines(l.log.Bytes()) {
		var entry struct{ Level, Msg string }
		if json.Unmarshal(line, &entry) == nil && (level == "" || entry.Level == level) {
			messages += entry.Msg + "\n"
		}
	}
	return messages
}

func (l *launch) requireWarning(t *testing.T, part string) {
	t.Helper()
	if part == "" {
		require.Empty(t, l.logged("WARN"))
	}
	require.Contains(t, l.logged("WARN"), part)
}

// withAdvice adds flags, written as in a shell, to those that were given.
func withAdvice(given flags, advice string) flags {
	words := regexp.MustCompile(`'[^']*'|\S+`).FindAllString(advice, -1)
	all := flags{}
	maps.Copy(all, given)
	for i, word := range words {
		if name, isFlag := strings.CutPrefix(word, "--"); isFlag {
			if all[name] = "true"; i+1 < len(words) && !strings.HasPrefix(words[i+1], "--") {
				all[name] = strings.Trim(words[i+1], "'")
			}
		}
	}
	return all
}

func rows(lines ...string) []string { return lines }
