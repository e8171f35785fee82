package source

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/structfile"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/parse"
)

// CSV reads delimited files into T, a struct. It detects the compression, the
// encoding, the delimiter, title rows, and how dates and numbers are written, and
// refuses a file that leaves any of them in doubt.
//
// A field takes the column named by its csv tag, else its db tag, else its own
// name, ignoring case, spaces and punctuation. The tag "-" leaves a field out,
// and `csv:"name,optional"` lets its column be missing. Other columns are ignored.
// Embedded structs are flattened, and a pointer to one stays nil if all its columns
// are empty. A field also takes the column that sink.File would write it to.
//
// A field may be a string, bool, number, []byte or [time.Time], or implement
// [encoding.TextUnmarshaler] or [database/sql.Scanner]. An empty value leaves a
// pointer nil, an sql.Null type invalid and a string empty; for a plain number,
// bool or time it is a bad record.
//
// A type that parses itself gets the file's own text. For a decimal type, use
// `csv:"name,number"`: it then gets 1234.5 where the file has 1.234,5.
type CSV[T any] struct {
	// Path is a file, a glob or "-" for standard input, or several of them, one
	// on each line. With ext/s3 or ext/https it may be a URL. Required.
	Path string

	// Delimiter is one or more characters, a spelling such as `\x01`, "tab" or
	// "none". It is detected by default.
	Delimiter string
	// NoQuotes makes a quote a character like any other, as in many TSV files.
	NoQuotes bool
	// Encoding is a name like "windows-1250". By default UTF-8, UTF-16 and
	// Windows-1252 are told apart.
	Encoding string
	// NoHeader says that the first row is data. Without Columns, the file's
	// fields are then T's, in order.
	NoHeader bool
	// Columns names the file's fields in order, in place of its header.
	Columns []string
	// SkipLines is how many lines lie above the header. By default titles are
	// detected; a negative number says that there are none.
	SkipLines int
	// SkipFooter is how many rows to leave out at the end of each file.
	SkipFooter int
	// PadRows takes missing last fields as empty. By default they are a bad record.
	PadRows bool
	// Trim removes the spaces around text.
	Trim bool

	// Null lists texts that mean the same as an empty field, such as "N/A".
	Null []string
	// Decimal is the decimal mark, "." or ",". It is detected by default.
	Decimal string
	// DateFormat is like "%d/%m/%Y". By default the common formats are read, and
	// the order of day and month is detected. "%s" and "%Q" are seconds and
	// milliseconds since 1970.
	DateFormat string
	// Timezone, such as "Europe/Berlin", is that of times which have none. By
	// default they are in UTC.
	Timezone string
	// Currency is the sign or code that numbers may have, such as "$" or "CHF". By
	// default it is the first sign in each column.
	Currency string

	// Comment starts the lines that are left out, wherever they are.
	Comment string
	// Escape is "backslash" for files that escape as MySQL and COPY do, or
	// "backslash-quoted" to say as well that quotes enclose fields. "pairs" reads only
	// \" and \\, "quote" only \", and "none" makes every backslash text. By default
	// "pairs" or "quote" is detected, and signs of other escapes are pointed out.
	Escape string
}

// Read implements [chunk.Reader].
func (c CSV[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	return c.reader().Read(ctx, feed)
}

// Decode implements [chunk.Decoder].
func (c CSV[T]) Decode(ctx context.Context, header chunk.Header) (func(raw []byte) (T, error), error) {
	return c.reader().Decode(ctx, header)
}

func (c CSV[T]) reader() structfile.Reader[T] {
	return structfile.Reader[T]{
		Name: "source.CSV",
		Options: format.Options{
			Path: c.Path, Format: csv.Name, Delimiter: c.Delimiter, NoQuotes: c.NoQuotes, Encoding: c.Encoding, NoHeader: c.NoHeader, Columns: c.Columns,
			SkipLines: max(c.SkipLines, 0), NoTitles: c.SkipLines != 0, SkipFooter: c.SkipFooter, PadRows: c.PadRows, Trim: c.Trim,
			Comment: c.Comment, Escape: c.Escape, Nulls: c.Null,
		},
		Style: parse.Settings{Decimal: c.Decimal, DateFormat: c.DateFormat, Timezone: c.Timezone, Currency: c.Currency},
	}
}
