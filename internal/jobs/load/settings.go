package load

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/fixed"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/pipeline"
)

// params are named as the command's flags. A word in backquotes is what the
// flag's help calls its value.
func params() []tranche.Param {
	shaping := func(name string, kind tranche.Type, fallback, help string) tranche.Param {
		return tranche.Param{Name: name, Type: kind, Default: fallback, Role: tranche.Shaping, Help: help}
	}
	text := func(name, help string) tranche.Param { return shaping(name, tranche.String, "", help) }
	flag := func(name, help string) tranche.Param { return shaping(name, tranche.Bool, "", help) }
	return slices.Concat([]tranche.Param{
		{Name: "file", Type: tranche.Path, Required: true, Help: "files or globs, one on each line; - is standard input, and fake:N generates rows"},
		{Name: "table", Required: true, Help: "the table's `NAME`; it is created if it is missing"},
		pipeline.ToParam(),
		shaping("mode", tranche.String, "append", "the `MODE` of writing: append, truncate, upsert or sync"),
		pipeline.MaxDeleteParam(),
		text("key", "the `COLUMNS` that an upsert or sync matches rows by, and a new table's primary key"),
		flag("atomic", "stage the rows, then publish them in one transaction"),
		text("format", "the `FORMAT`: "+formats.Choices()+" (default: detected)"),
		text("delimiter", "the `CHARACTERS` between fields, such as ;, ~|~, \\x01, tab or none (default: detected)"),
		text("escape", "the `STYLE` of escapes: backslash, as MySQL and COPY write them, backslash-quoted, pairs, quote or none"),
		text("comment", "leave out the lines that start with `PREFIX`"),
		text("root", "the `PATH` of the array that holds the records in a JSON object, such as data.items"),
		flag("flatten", "make columns of nested JSON keys, such as actor_login"),
		text("sheet", "the `NAME` of a workbook's sheet (default: the only visible one that has values)"),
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
		flag("all-text", "give a new table only text columns"),
	}, pipeline.TableParams(), checks.Params(), newFileParams())
}

type settings struct {
	input    format.Options
	pipeline pipeline.Options
	checks   checks.Options
	// table lacks its Columns.
	table    table.Writer
	newFiles bool
}

func settingsOf(p pipeline.Values) (*settings, error) {
	s := &settings{
		table:    table.Writer{Name: p.String("table"), Key: pipeline.SplitNames(p.String("key")), Atomic: p.Bool("atomic"), MaxDelete: p.String("max-delete")},
		pipeline: pipeline.Options{Table: p.String("table"), IgnoreExtra: p.Bool("ignore-extra"), AllText: p.Bool("all-text")},
		input: format.Options{
			Path: p.String("file"), Format: strings.ToLower(p.String("format")),
			Delimiter: p.String("delimiter"), Encoding: p.String("encoding"),
			NoHeader: p.Bool("no-header"), NoQuotes: p.Bool("no-quotes"), Columns: pipeline.SplitList(p.String("columns")),
			SkipLines: int(p.Int("skip-lines")), NoTitles: p.Has("skip-lines"), SkipFooter: int(p.Int("skip-footer")),
			PadRows: p.Bool("pad-rows"), Trim: p.Bool("trim"),
			Comment: p.String("comment"), Escape: p.String("escape"), Root: p.String("root"), Flatten: p.Bool("flatten"), Sheet: p.String("sheet"),
		},
	}
	var modeErr, checksErr, remoteErr error
	if s.table.Remote, remoteErr = pipeline.RemoteOf(p, map[string]bool{"all-text": p.Bool("all-text")}); remoteErr != nil {
		return s, remoteErr
	}
	s.checks, checksErr = checks.Parse(p)
	s.table.OldRowsMayGo = s.checks.MayRemoveRows()
	s.table.Mode, modeErr = table.ParseMode(p.String("mode"))
	s.pipeline.Upsert = s.table.Mode.Upserts()
	pipelineErr := s.pipeline.ReadTableParams(p)
	s.input.Nulls, s.table.AddColumns = s.pipeline.Nulls, s.pipeline.AddColumns
	return s, errs.Usage(errors.Join(cmp.Or(modeErr, s.table.CheckMaxDelete()), checksErr, pipelineErr, s.parseWidths(p.String("widths")), formats.Check(s.input), s.readNewFiles(p)))
}

func (s *settings) parseWidths(text string) error {
	for _, item := range pipeline.SplitList(text) {
		width, err := strconv.Atoi(item)
		if err != nil {
			return fmt.Errorf("--widths %q is not a list of numbers like 8,20,10", text)
		}
		s.input.Widths = append(s.input.Widths, width)
	}
	if s.input.Format == fixed.Name && text == "" {
		return errors.New("--format fixed needs --widths, such as 8,20,10")
	}
	return nil
}
