// Package format reads files of records, in any format that Tranche knows. On the
// manager it detects each file's layout and finds the records; on the workers it
// parses them into named fields.
package format

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/location"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV   Format = "csv"
	TSV   Format = "tsv"
	JSON  Format = "json"
	JSONL Format = "jsonl"
	// Fixed is lines of fixed-width fields. Without Widths they are not parsed.
	Fixed Format = "fixed"
)

// Options say what to read. Whatever is left empty is detected.
type Options struct {
	// Path is files, globs, "-" or fake:N, one on each line.
	Path string `json:"-"`

	Format    Format
	Delimiter string
	Encoding  string
	NoHeader  bool
	NoQuotes  bool
	// Columns name the fields in order, in place of the header.
	Columns []string
	Widths  []int
	// SkipLines is how many lines to pass at the start of each file. NoTitles
	// says that no more are to be sought.
	SkipLines  int
	NoTitles   bool
	SkipFooter int
	PadRows    bool
	Trim       bool
}

// maxFooter bounds the records that are held back.
const maxFooter = 1000

// Check reports what is wrong with the options, without touching any file.
func (o Options) Check() error {
	_, err := csv.ParseDelimiter(o.Delimiter)
	switch {
	case !slices.Contains([]Format{"", CSV, TSV, JSON, JSONL, Fixed}, o.Format):
		err = fmt.Errorf("the format %q is not csv, tsv, json, jsonl or fixed", o.Format)
	case o.SkipLines < 0 || o.SkipFooter < 0 || o.SkipFooter > maxFooter:
		err = fmt.Errorf("the lines to skip cannot be negative, or for a footer more than %d", maxFooter)
	case len(o.Widths) > 0 && (o.Format != "" && o.Format != Fixed || o.Delimiter != ""):
		err = errors.New("--widths is for --format fixed, which has no delimiter")
	case len(o.Widths) > 0 && slices.Min(o.Widths) < 1:
		err = errors.New("each of --widths must be 1 or more")
	case len(o.Widths) > 0 && len(o.Columns) > 0 && len(o.Widths) != len(o.Columns):
		err = errs.Errorf("--widths has %d fields, but %s names %d", len(o.Widths), errs.Columns, len(o.Columns))
	}
	return errs.Usage(cmp.Or(err, location.CheckEncoding(o.Encoding)))
}

// Stem returns a file's name without its folder and extensions, and the format's
// extension in lower case.
func Stem(path string) (stem, extension string) {
	stem = filepath.Base(path)
	for {
		extension = strings.ToLower(filepath.Ext(stem))
		stem = stem[:len(stem)-len(filepath.Ext(stem))]
		if !slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd"}, extension) {
			return stem, extension
		}
	}
}
