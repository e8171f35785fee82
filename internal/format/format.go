// Package format declares what a file format is, and holds what formats share.
//
// Reading has two halves. On the manager, a [Format] opens a [File] and gives a
// [Reader], which finds the records without parsing them. The file's [Layout]
// travels with them to the workers, where [Layout.Bind] pairs it with the
// [Selection] of fields that a job wants, and a [Parser] turns each record into
// those fields. A format that is [Writable] also has an [Encoder].
//
// Package input reads a list of files, in whatever formats they are.
//
// To add a format, implement [Format] in a package below this one, add it to the
// list in formats/formats.go, and list sample files in its testdata/samples.json,
// which formats/conformance_test.go describes. Package fixed is a short example. If
// the format is text, [File.Text] and [Text.NewReader] do most of the reading.
package format

import (
	"context"
	"encoding/json"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// A Format is a kind of file.
type Format interface {
	// Names are the values of [Options.Format] that choose it. The first is the one
	// in its layouts.
	Names() []string
	// Check refuses options that are its own and make no sense. It is called
	// whichever format is chosen.
	Check(Options) error
	// Recognizes reports whether a file is in this format, going by its options,
	// content and extension. It is called only if no format is named.
	Recognizes(context.Context, *File) (bool, error)
	// Open reads up to the first record.
	Open(context.Context, *File) (Reader, error)
	// NewSyntax returns an empty syntax, for a worker to unmarshal a layout into.
	NewSyntax() Syntax
}

// A File is an input whose format is being found. Formats take turns to look at
// it, and a pipe can be opened only once, so they share its [File.Text].
type File struct {
	Object  location.Object
	Options Options
	// KnownShape is the [Info.Shape] of an earlier launch or an earlier file, if
	// there is one. It may be another format's.
	KnownShape json.RawMessage
	// KnownRule is this very file's [Info.Rule] in an earlier launch, if it had one.
	KnownRule string
	// Legacy says that the first release began the load, so that nothing may be detected
	// which it did not know of.
	Legacy bool
	// OnRead, if set, is to be called whenever input arrives, so that a long
	// stretch with no records is not taken for a stall.
	OnRead func()

	text *Text
}

// Close releases a file for which no [Reader] has been returned.
func (f *File) Close() {
	if f.text != nil {
		f.text.file.Close()
	}
}

// A Reader finds the records of one file.
type Reader interface {
	Info() Info
	// Records visits each record until visit fails, and tells what it left out. It
	// may be called once.
	Records(notify notice.Handler, visit Visitor) error
	// Delegate, before Records, lets it leave ranges of the file to workers. Any surveys
	// end with ctx.
	Delegate(ctx context.Context, workers Workers)
	// Fork returns a reader of the records that have been read ahead, without using
	// them up. It is how the start of a pipe is seen twice.
	Fork() Reader
	// Progress says how much of the object's Size has been read.
	Progress() int64
	// Digest is the object's, which a pipe has once all of it has been read.
	Digest() string
	// Close releases the file. It may be called again.
	Close()
}

// Info is what the start of a file shows.
type Info struct {
	Layout Layout
	// Header is the text that names the fields, if there is any.
	Header []byte
	// Columns are the fields' types, if the file declares them. Their values then have the
	// canonical text of their kinds. One with no kind holds only NULL.
	Columns []row.Column
	// NeedsText, which comes with Columns, says why a field's type would not hold all of its values.
	NeedsText func(position int) (why string, err error)
	// HasOnlyNulls, which comes with Columns, reports whether a field is known to have no value.
	HasOnlyNulls func(position int) bool
	// Facts tell the user what was detected, a few words each.
	Facts []string
	// Warnings say what was assumed, where a wrong guess means wrong data.
	Warnings []error
	// Revision is the oldest that a worker may have to parse the records, or 0 for
	// any. See jobctx.Revision.
	Revision int
	// LikelyDecimalComma says that the file is delimited as it is where numbers have a
	// decimal comma.
	LikelyDecimalComma bool
	// Shape, if set, is what the format had to guess. It is stored, and comes back
	// as [File.KnownShape], so that an edit of the file cannot change the guess.
	Shape json.RawMessage
	// Rule, if set, is a word for what was guessed that holds for this file alone. It
	// comes back as [File.KnownRule].
	Rule string
}

// A Record is the bytes that a [Parser] takes, and where they are in the file.
type Record = textfile.Record

// A Visitor is given each record, which is valid only until it returns.
type Visitor func(*Record) error

// Options say what to read. Whatever is left empty is detected.
//
// Their JSON is stored and compared, so a new field goes last, with omitempty.
type Options struct {
	// Path is the patterns for location.List, one on each line.
	Path string `json:"-"`
	// Nulls are the texts that will be taken for NULL, and so need no warning.
	Nulls []string `json:"-"`
	// Skip are the first records of the one file, which package input leaves out.
	Skip Prefix `json:"-"`
	// Own, if set, opens the files in place of any format that has a name.
	Own Format `json:"-"`

	// Format is one of some format's names.
	Format    string
	Delimiter string
	Encoding  string
	NoHeader  bool
	NoQuotes  bool
	// Columns name the fields in order, in place of the header.
	Columns []string
	Widths  []int
	// SkipLines is how many lines to skip at the start of each file. NoTitles says
	// that no more are to be sought.
	SkipLines  int
	NoTitles   bool
	SkipFooter int
	PadRows    bool
	Trim       bool
	// Comment starts the lines that are left out.
	Comment string `json:",omitempty"`
	// Escape is a csv.Escape.
	Escape string `json:",omitempty"`
	// Root is the path of the array that holds a JSON file's records.
	Root string `json:",omitempty"`
	// Flatten makes a field of each member of a nested object.
	Flatten bool `json:",omitempty"`
	// Sheet names the sheet of a workbook.
	Sheet string `json:",omitempty"`
}

// Layout starts the layout of a file that is read with these options.
func (o Options) Layout(format string, syntax Syntax) Layout {
	return Layout{Format: format, Syntax: syntax, Columns: o.Columns, NoHeader: o.NoHeader, PadRows: o.PadRows, Trim: o.Trim}
}
