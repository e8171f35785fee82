package load

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/row"
)

// params are named as the command's flags. A word in backquotes is what the
// flag's help calls its value.
func params() []tranche.Param {
	shaping := func(name string, kind tranche.Type, fallback, help string) tranche.Param {
		return tranche.Param{Name: name, Type: kind, Default: fallback, Role: tranche.Shaping, Help: help}
	}
	text := func(name, help string) tranche.Param { return shaping(name, tranche.String, "", help) }
	flag := func(name, help string) tranche.Param { return shaping(name, tranche.Bool, "", help) }
	return []tranche.Param{
		{Name: "file", Type: tranche.Path, Required: true, Help: "files or globs, one on each line; - is standard input, and fake:N generates rows"},
		{Name: "table", Required: true, Help: "the table's `NAME`; it is created if it is missing"},
		shaping("mode", tranche.String, "append", "the `MODE` of writing: append, truncate or upsert"),
		text("key", "the `COLUMNS` that an upsert matches rows by, and a new table's primary key"),
		flag("atomic", "stage the rows, then publish them in one transaction"),
		text("format", "the `FORMAT`: csv, tsv, json, jsonl or fixed (default: detected)"),
		text("delimiter", "one `CHARACTER`, tab or none (default: detected)"),
		flag("no-quotes", "a quote is a character like any other, as in many TSV files"),
		text("encoding", "an encoding's `NAME`, such as utf-8 or windows-1250 (default: detected)"),
		text("widths", "the `WIDTHS` of fixed-width fields in characters, such as 8,20,10"),
		flag("no-header", "the first row is data"),
		text("columns", "the `NAMES` of the file's fields, in order, in place of its header's"),
		flag("ignore-extra", "leave out fields that match no column of the table"),
		shaping("skip-lines", tranche.Int, "", "pass over `N` lines at the start of each file (default: titles are detected)"),
		shaping("skip-footer", tranche.Int, "", "leave out the last `N` rows of each file"),
		flag("pad-rows", "take missing last fields as NULL"),
		flag("trim", "remove the spaces around text"),
		text("null", "a `TEXT` that stands for NULL, such as N/A (repeatable)"),
		text("decimal", "the decimal `MARK`: . or , (default: detected)"),
		text("date-format", "the `FORMAT` of dates, such as %d/%m/%Y (default: detected)"),
		flag("all-text", "give a new table only text columns"),
		text("where", "load only the records for which `EXPR` holds, such as 'age >= 18'"),
		text("set", "compute a column, as `COLUMN=EXPR` (repeatable)"),
	}
}

// Repeatable reports whether a parameter holds several values, one on each line.
func Repeatable(param string) bool { return param == "null" || param == "set" }

// Values are the job's parameters, as tranche.Params or as the engine has them.
type Values interface {
	Has(name string) bool
	String(name string) string
	Int(name string) int64
	Bool(name string) bool
}

type settings struct {
	input       format.Options
	table       string
	mode        table.Mode
	key         []string
	dryRun      bool
	atomic      bool
	ignoreExtra bool
	allText     bool
	nulls       cell.Nulls
	style       cell.Style
	where       string
	sets        []assignment
	// variables are the names that the expressions use.
	variables []string
}

type assignment struct {
	Column string `json:"column"`
	Expr   string `json:"expr"`
}

func settingsOf(p Values) (*settings, error) {
	s := &settings{
		table: p.String("table"), atomic: p.Bool("atomic"), ignoreExtra: p.Bool("ignore-extra"), allText: p.Bool("all-text"),
		key: list(p.String("key")), where: strings.TrimSpace(p.String("where")),
		input: format.Options{
			Path: p.String("file"), Format: format.Format(strings.ToLower(p.String("format"))),
			Delimiter: p.String("delimiter"), Encoding: p.String("encoding"),
			NoHeader: p.Bool("no-header"), NoQuotes: p.Bool("no-quotes"), Columns: list(p.String("columns")),
			SkipLines: int(p.Int("skip-lines")), NoTitles: p.Has("skip-lines"), SkipFooter: int(p.Int("skip-footer")),
			PadRows: p.Bool("pad-rows"), Trim: p.Bool("trim"),
		},
	}
	if p.Has("null") {
		s.nulls = strings.Split(p.String("null"), "\n")
	}
	var modeErr, styleErr error
	s.mode, modeErr = table.ParseMode(p.String("mode"))
	s.style, styleErr = cell.ParseStyle(p.String("decimal"), p.String("date-format"))
	err := errors.Join(modeErr, styleErr, s.parseWidths(p.String("widths")), s.input.Check(), s.parseExpressions(p.String("set")))
	return s, errs.Usage(err)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// list splits at commas. A name that has one is quoted, as in CSV.
func list(text string) []string {
	if text == "" {
		return nil
	}
	fields, err := csv.Dialect{Delimiter: ',', Padded: true}.AppendFields(nil, []byte(text))
	if err != nil {
		return strings.Split(text, ",")
	}
	items := make([]string, len(fields))
	for i, field := range fields {
		items[i] = strings.TrimSpace(string(field.Text))
	}
	return items
}

func (s *settings) parseWidths(text string) error {
	for _, item := range list(text) {
		width, err := strconv.Atoi(item)
		if err != nil {
			return fmt.Errorf("--widths %q is not a list of numbers like 8,20,10", text)
		}
		s.input.Widths = append(s.input.Widths, width)
	}
	if s.input.Format == format.Fixed && text == "" {
		return errors.New("--format fixed needs --widths, such as 8,20,10")
	}
	return nil
}

func (s *settings) parseExpressions(sets string) error {
	use := func(flag, text string) error {
		variables, err := expr.Variables(text)
		if err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		s.variables = append(s.variables, variables...)
		return nil
	}
	for _, line := range lines(sets) {
		column, text, _ := strings.Cut(line, "=")
		set := assignment{strings.TrimSpace(column), strings.TrimSpace(text)}
		if set.Column == "" || set.Expr == "" {
			return fmt.Errorf("--set %q is not like COLUMN=EXPR", line)
		}
		if s.setOf(row.Exactly([]string{set.Column})[0]) >= 0 {
			return fmt.Errorf("--set computes column %q twice", set.Column)
		}
		if err := use(set.String(), set.Expr); err != nil {
			return err
		}
		s.sets = append(s.sets, set)
	}
	if s.where == "" {
		return nil
	}
	return use(whereFlag(s.where), s.where)
}

func (a assignment) String() string { return fmt.Sprintf("--set '%s=%s'", a.Column, a.Expr) }
func whereFlag(text string) string  { return fmt.Sprintf("--where '%s'", text) }

// setOf returns the index of the assignment to a column, or -1.
func (s *settings) setOf(column row.Name) int {
	names := make([]string, len(s.sets))
	for i, set := range s.sets {
		names[i] = set.Column
	}
	return row.Match([]row.Name{column}, row.Exactly(names))[0]
}
