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
)

// Input is a list of files, with the first one open.
type Input struct {
	// Styles and FixedEncoding, if set before [Feed], go into each layout.
	Styles        []parse.Style
	FixedEncoding bool

	options format.Options
	objects []location.Object
	link    *jobctx.ReaderLink
	first   format.Reader
	// pipeStart is the start of the first file, if that is a pipe.
	pipeStart format.Reader
	// foreseen are the warnings that looking ahead has come upon.
	foreseen warnings
	// earlier is what an earlier launch detected.
	earlier storedShape
	headers headers
	// splitSize is smaller in tests. refusal is the last reason for having no partitions.
	splitSize int64
	refusal   string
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
	in := &Input{options: o, objects: slices.Clone(objects), link: link, earlier: loadShape(ctx, o), splitSize: splitSize}
	if in.first, err = in.open(ctx, objects[0], in.earlier.Shape); err != nil {
		return nil, err
	}
	if objects[0].Pipe {
		in.pipeStart = in.first.Fork()
	}
	return in, nil
}

func (in *Input) open(ctx context.Context, object location.Object, knownShape json.RawMessage) (format.Reader, error) {
	reader, err := formats.Open(ctx, format.File{
		Object: object, Options: in.options, OnRead: in.link.Advance,
		KnownShape: knownShape, KnownRule: in.earlier.Rules[keyOfFile(object)], Legacy: in.earlier.isLegacy(),
	})
	if err != nil {
		return nil, err
	}
	if err := in.checkDeclares(object.Label, reader.Info()); err != nil {
		reader.Close()
		return nil, err
	}
	jobctx.RequireRevision(ctx, reader.Info().Revision)
	if in.options.Skip.Records > 0 {
		reader = rest{reader, object.Label, in.options.Skip}
	}
	switch permuted, moved := in.headers.compare(object.Label, reader.Info()); {
	case permuted && !in.earlier.isLegacy():
		reader.Close()
		return nil, errs.Errorf("%s: %w", object, moved)
	case moved != nil:
		return doubted{reader, moved}, nil
	}
	return reader, nil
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
	if err := in.saveShape(ctx); err != nil {
		return err
	}
	var done, total int64
	for _, object := range in.objects {
		total += object.Size
	}
	for i := range location.InTurn(ctx, in.objects, location.ToRead) {
		object, reader := in.objects[i], in.first
		if i > 0 {
			if reader, err = in.open(ctx, object, in.first.Info().Shape); err != nil {
				return err
			}
		}
		err = feedFile(ctx, &fileFeed{Input: in, object: object, source: object.String(), reader: reader, progress: func() {
			if feed.Progress != nil && total > 0 && !object.Pipe {
				feed.Progress(done+min(reader.Progress(), object.Size), total)
			}
		}}, notify, feed)
		if reader.Close(); err != nil {
			return err
		}
		in.objects[i].Digest = reader.Digest()
		done += object.Size
	}
	in.link.BeforeDone(func(ctx context.Context) error { return location.VerifyAll(ctx, in.objects) })
	return nil
}

// fileFeed is one file while it is being fed.
type fileFeed struct {
	*Input
	object   location.Object
	source   string
	reader   format.Reader
	progress func()
	// onWorkers counts the records in its partitions.
	onWorkers int64
}

func feedFile[T any](ctx context.Context, f *fileFeed, notify notice.Handler, feed *chunk.Feed[T]) error {
	info := f.reader.Info()
	notify(notice.Infof("reading %s", describe(f.source, info)))
	warnOf(f.source, info, notify)
	info.Layout.Styles, info.Layout.FixedEncoding = f.Styles, f.FixedEncoding
	if err := feed.Header(chunk.Header{Source: f.source, Bytes: info.Header, Format: info.Layout.JSON()}); err != nil {
		return err
	}
	ctx, endSurveys := context.WithCancel(ctx)
	defer endSurveys()
	f.delegate(ctx, notify)
	var count int
	err := f.reader.Records(notify, func(r *format.Record) error {
		if count++; count%1024 == 0 {
			f.progress()
		}
		if r.Fault != nil {
			return feed.Reject(chunk.Record{Bytes: r.Bytes, Line: r.Line}, r.Fault)
		}
		return feed.Raw(chunk.Record{Bytes: r.Bytes, Line: r.Line})
	})
	if err != nil {
		return err
	}
	if f.progress(); f.onWorkers > 0 {
		notify(notice.Infof("%s: records left to the workers to read: %d", f.source, f.onWorkers))
	}
	return nil
}
