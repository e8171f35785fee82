// Package input reads a list of files on the manager, in whatever formats they are.
//
// [Open] finds the files and reads the first one's header. Before any record is
// sent, the methods of [Input] can look ahead: to check the fields' names, to
// preview records, or to profile their values. [Feed] then sends the records, raw,
// each file's after a header from which formats.LayoutOf gives a worker the layout.
package input

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Input is a list of files, with the first one open.
type Input struct {
	// Styles, if set before [Feed], travel to the workers in each layout.
	Styles []parse.Style

	options format.Options
	objects []location.Object
	link    *jobctx.ReaderLink
	first   format.Reader
	// pipeStart is the start of the first file, if that is a pipe.
	pipeStart format.Reader
	// foreseen are the warnings that looking ahead has come upon.
	foreseen warnings
}

// Open finds the files and reads the first one's header. Outside a job, link is nil.
func Open(ctx context.Context, o format.Options, link *jobctx.ReaderLink) (*Input, error) {
	if err := formats.Check(o); err != nil {
		return nil, err
	}
	objects, err := location.List(ctx, o.Path)
	if err != nil {
		return nil, err
	}
	return OpenObjects(ctx, o, objects, link)
}

// OpenObjects is [Open] for options that have been checked and files that have been found.
func OpenObjects(ctx context.Context, o format.Options, objects []location.Object, link *jobctx.ReaderLink) (_ *Input, err error) {
	in := &Input{options: o, objects: slices.Clone(objects), link: link}
	if in.first, err = in.open(ctx, objects[0], loadShape(ctx, o)); err != nil {
		return nil, err
	}
	if objects[0].Pipe {
		in.pipeStart = in.first.Fork()
	}
	return in, nil
}

func (in *Input) open(ctx context.Context, object location.Object, knownShape json.RawMessage) (format.Reader, error) {
	reader, err := formats.Open(ctx, format.File{Object: object, Options: in.options, KnownShape: knownShape, OnRead: in.link.Advance})
	if err != nil {
		return nil, err
	}
	jobctx.RequireRevision(ctx, reader.Info().Revision)
	if in.first != nil {
		if err := checkOrder(in.first.Info(), reader.Info()); err != nil {
			reader.Close()
			return nil, errs.Errorf("%s differs from %s: %w", object, in.Source(), err)
		}
	}
	return reader, nil
}

// checkOrder refuses headers that put a name in different places, where the options
// name the fields by their places.
func checkOrder(first, other format.Info) error {
	if len(first.Layout.Columns) == 0 || first.Header == nil || other.Header == nil {
		return nil
	}
	want, got := ownNames(first), ownNames(other)
	for position, index := range row.Match(got, want) {
		if index >= 0 && index != position && !got[position].Unnamed() {
			return errs.Errorf("%q is its field %d, not %d, and %s goes by position; load the files one at a time, or leave that out to go by their headers",
				got[position], position+1, index+1, errs.Columns)
		}
	}
	return nil
}

// ownNames returns the names in a file's header, or none if it is unreadable.
func ownNames(info format.Info) []row.Name {
	info.Layout.Columns, info.Layout.Names = nil, nil
	_ = info.Layout.NameFields(info.Header)
	return info.Layout.Names
}

// Close releases the first file.
func (in *Input) Close() { in.first.Close() }

// Objects are the files. A pipe has its digest once it has been fed.
func (in *Input) Objects() []location.Object { return in.objects }

// Rereadable reports whether all of the input can be seen before it is fed.
func (in *Input) Rereadable() bool { return !location.AnyPipe(in.objects) }

// Source names the first file.
func (in *Input) Source() string { return in.objects[0].Label }

// Layout is the first file's.
func (in *Input) Layout() format.Layout { return in.first.Info().Layout }

// Semicolons is the first file's [format.Info.Semicolons].
func (in *Input) Semicolons() bool { return in.first.Info().LikelyDecimalComma }

// Describe says what was detected in the first file, and what looking ahead found doubtful.
func (in *Input) Describe() []notice.Notice {
	info := in.first.Info()
	warnOf(in.Source(), info, in.foreseen.add)
	return append([]notice.Notice{notice.Infof("%s", describe(in.Source(), info))}, in.foreseen.list()...)
}

func describe(source string, info format.Info) string {
	return source + ": " + strings.Join(info.Facts, ", ")
}

// Feed emits every record, raw. It may be called once.
func Feed[T any](ctx context.Context, in *Input, notify notice.Handler, feed *chunk.Feed[T]) (err error) {
	shape := in.first.Info().Shape
	saveShape(ctx, in.options, shape)

	var done, total int64
	for _, object := range in.objects {
		total += object.Size
	}
	for i, object := range in.objects {
		reader := in.first
		if i > 0 {
			if reader, err = in.open(ctx, object, shape); err != nil {
				return err
			}
		}
		err = feedFile(object.String(), reader, in.Styles, notify, feed, func() {
			if feed.Progress != nil && total > 0 && !object.Pipe {
				feed.Progress(done+min(reader.Progress(), object.Size), total)
			}
		})
		if reader.Close(); err != nil {
			return err
		}
		in.objects[i].Digest = reader.Digest()
		done += object.Size
		in.link.BeforeDone(object.Verify)
	}
	return nil
}

func feedFile[T any](source string, reader format.Reader, styles []parse.Style, notify notice.Handler, feed *chunk.Feed[T], progress func()) error {
	info := reader.Info()
	notify(notice.Infof("reading %s", describe(source, info)))
	warnOf(source, info, notify)
	info.Layout.Styles = styles
	if err := feed.Header(chunk.Header{Source: source, Bytes: info.Header, Format: info.Layout.JSON()}); err != nil {
		return err
	}
	var count int
	err := reader.Records(notify, func(r *format.Record) error {
		if count++; count%1024 == 0 {
			progress()
		}
		if r.Fault != nil {
			return feed.Reject(chunk.Record{Bytes: r.Bytes, Line: r.Line}, r.Fault)
		}
		return feed.Raw(chunk.Record{Bytes: r.Bytes, Line: r.Line})
	})
	if err == nil {
		progress()
	}
	return err
}

// shapeValue keeps the first file's [format.Info.Shape] for later launches.
const shapeValue = chunk.Value[storedShape](".input.shape")

type storedShape struct {
	// Options are those that it was detected under, as JSON.
	Options string
	Shape   json.RawMessage
}

// noShape is what every release stores for a format that guesses nothing.
const noShape = `{"Titles":0,"Lines":0,"Header":null,"Width":0,"RowWidth":0,"Short":0,"Rows":0}`

func loadShape(ctx context.Context, o format.Options) json.RawMessage {
	stored, ok := shapeValue.Get(ctx)
	var earlier format.Options
	if !ok || json.Unmarshal([]byte(stored.Options), &earlier) != nil {
		return nil
	}
	// A restart may add these, and must still read the rows as they were read.
	o.PadRows, o.Comment, o.SkipFooter, o.Encoding = earlier.PadRows, earlier.Comment, earlier.SkipFooter, earlier.Encoding
	if stored.Options != keyOf(o) {
		return nil
	}
	return stored.Shape
}

func saveShape(ctx context.Context, o format.Options, shape json.RawMessage) {
	if shape == nil {
		shape = json.RawMessage(noShape)
	}
	// Outside a job, and once the step has begun, there is nowhere to keep it.
	_ = shapeValue.Set(ctx, storedShape{keyOf(o), shape})
}

func keyOf(o format.Options) string {
	key, _ := json.Marshal(o) // it has only strings and numbers
	return string(key)
}
