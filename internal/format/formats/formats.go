// Package formats lists the file formats, and finds the one for a name, a file or
// a stored layout. Package format says what a format is.
package formats

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/format/fixed"
	"github.com/tranche/tranche/internal/format/json"
	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/location/textfile"
)

// all are asked in order whether they recognize a file, and the last takes any. Messages
// list them in reverse.
var all = []format.Format{
	fixed.Format{},
	json.Format{},
	csv.Format{},
}

// extensions are the formats that a program has only if it imports their packages.
var extensions = []string{"parquet", workbook}

const workbook = "xlsx"

// Register adds the format of an extension. It may be called only from an init function.
func Register(f format.Format) { all = slices.Insert(all, 0, f) }

// maxFooter bounds the records that are held back.
const maxFooter = 1000

// Check reports what is wrong with the options, without touching any file.
func Check(o format.Options) error {
	if o.Format != "" {
		if _, err := named(o.Format); err != nil {
			return errs.Usage(err)
		}
	}
	if o.SkipLines < 0 || o.SkipFooter < 0 || o.SkipFooter > maxFooter {
		return errs.Usage(fmt.Errorf("the lines to skip cannot be negative, or for a footer more than %d", maxFooter))
	}
	if strings.ContainsAny(o.Comment, "\r\n") || strings.HasPrefix(o.Comment, `"`) || o.Comment != "" && strings.TrimSpace(o.Comment) == "" {
		return errs.Usage(errs.Errorf("%s cannot be blank, start with a quote or have a line end", errs.Comment))
	}
	for _, f := range all {
		if err := f.Check(o); err != nil {
			return errs.Usage(err)
		}
	}
	return errs.Usage(textfile.CheckEncoding(o.Encoding))
}

// Open reads a file up to its first record, in the format that its options name, or else in
// the one that its signature shows, or the first that recognizes it. The options must have
// passed [Check].
func Open(ctx context.Context, file format.File) (format.Reader, error) {
	reader, err := open(ctx, file)
	binary, isBinary := errors.AsType[*textfile.BinaryError](err)
	if !isBinary || binary.Format == "" || file.Options.Format != "" {
		return reader, err
	}
	if file.Object.Pipe { // its start has been used up
		return nil, errs.Errorf("%w; from a pipe, that needs %s", err, errs.Setting{Flag: "--format " + binary.Format, Field: binary.Format + ".Reader"})
	}
	file.Options.Format = binary.Format
	return open(ctx, file)
}

func open(ctx context.Context, file format.File) (reader format.Reader, err error) {
	forJSON := file.Options.Root != "" || file.Options.Flatten
	if file.Object.Generated {
		file.Options = format.Options{Columns: file.Options.Columns}
	}
	f, err := choose(ctx, &file)
	if err == nil && forJSON && f != (json.Format{}) {
		err = errs.Usage(errs.Errorf("%s is not read as JSON; leave out %s and %s", file.Object, errs.Root, errs.Flatten))
	}
	if err == nil {
		reader, err = f.Open(ctx, &file)
	}
	if err == nil && file.Options.Sheet != "" && f.Names()[0] != workbook { // only now, as a signature may have led elsewhere
		reader.Close()
		return nil, errs.Usage(errs.Errorf("%s is not read as a workbook; leave out %s", file.Object, errs.Sheet))
	}
	if err != nil {
		file.Close()
	}
	return reader, err
}

func choose(ctx context.Context, file *format.File) (format.Format, error) {
	if file.Options.Own != nil {
		return file.Options.Own, nil
	}
	if file.Options.Format != "" {
		return named(file.Options.Format)
	}
	for _, f := range all {
		if recognized, err := f.Recognizes(ctx, file); recognized || err != nil {
			return f, err
		}
	}
	return nil, fmt.Errorf("%s is in no known format", file.Object)
}

func named(name string) (format.Format, error) {
	for _, f := range all {
		if slices.Contains(f.Names(), name) {
			return f, nil
		}
	}
	return nil, unknown(name, Choices())
}

func unknown(name, choices string) error {
	if slices.Contains(extensions, name) {
		return errs.NotLinked("the format "+name, name)
	}
	return errs.Usage(fmt.Errorf("the format %q is not %s", name, choices))
}

// Names lists the values of [format.Options.Format].
func Names() (names []string) {
	for _, f := range slices.Backward(all) {
		names = append(names, f.Names()...)
	}
	return names
}

// Choices is [Names] for a message, as "a, b or c".
func Choices() string { return oneOf(Names()) }

func oneOf(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// OutputNamed returns the output with that name or alias, in any case.
func OutputNamed(name string) (format.Output, error) {
	for _, output := range outputs() {
		if lower := strings.ToLower(name); lower == output.Name || slices.Contains(output.Aliases, lower) {
			return output, nil
		}
	}
	return format.Output{}, unknown(name, OutputChoices(""))
}

// OutputFor returns the named output or, if name is empty, the one that the
// file's extension means.
func OutputFor(name, path string) (format.Output, error) {
	if name != "" {
		return OutputNamed(name)
	}
	_, compressed := compression.ForFile(path)
	extension := filepath.Ext(path[:len(path)-len(compressed)])
	name = strings.ToLower(strings.TrimPrefix(extension, "."))
	if output, err := OutputNamed(name); err == nil || slices.Contains(extensions, name) {
		return output, err
	}
	return format.Output{}, errs.Usage(errs.Errorf("the name %s does not tell the format: end it in %s, or give the format (%s)",
		filepath.Base(path), OutputChoices("."), errs.Setting{Flag: "--format", Field: "Format"}))
}

// OutputNames lists the outputs' names, each after prefix.
func OutputNames(prefix string) (names []string) {
	for _, output := range outputs() {
		names = append(names, prefix+output.Name)
	}
	return names
}

// OutputChoices is [OutputNames] for a message.
func OutputChoices(prefix string) string { return oneOf(OutputNames(prefix)) }

func outputs() (list []format.Output) {
	for _, f := range slices.Backward(all) {
		if writable, ok := f.(format.Writable); ok {
			list = append(list, writable.Outputs()...)
		}
	}
	return list
}
