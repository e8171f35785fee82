package format

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/cell"
)

// memory is what an earlier launch detected, and under which options.
type memory struct {
	Options string
	Shape   csv.Shape
}

const remembered = chunk.Value[memory](".input.shape")

// Input is a list of files, with the first one open.
type Input struct {
	// Styles, if set before Feed, travel to the workers with each layout.
	Styles []cell.Style

	options Options
	paths   []location.Path
	first   *part
	// ahead is the start of the first file, if that is a pipe.
	ahead *location.File
}

// Open finds the files and reads the first one's header.
func Open(ctx context.Context, o Options) (*Input, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	paths, err := location.Expand(o.Path)
	if err != nil {
		return nil, err
	}
	return OpenPaths(ctx, o, paths)
}

// OpenPaths is Open for files that have been found already.
func OpenPaths(ctx context.Context, o Options, paths []location.Path) (_ *Input, err error) {
	var known *csv.Shape
	if m, ok := remembered.Get(ctx); ok && m.Options == o.key() && m.Shape.Delimiter != 0 {
		known = &m.Shape
	}
	in := &Input{options: o, paths: slices.Clone(paths)}
	if in.first, err = o.openPart(ctx, paths[0], known); err != nil {
		return nil, err
	}
	if paths[0].Pipe {
		in.ahead = in.first.file.Fork()
	}
	return in, nil
}

func (o Options) key() string {
	key, _ := json.Marshal(o) // it has only strings and numbers
	return string(key)
}

// Close releases the first file.
func (in *Input) Close() { in.first.file.Close() }

// Layout is the first file's.
func (in *Input) Layout() Layout { return in.first.layout }

// Paths are the files. A pipe has its digest once it has been fed.
func (in *Input) Paths() []location.Path { return in.paths }

// Source names the first file.
func (in *Input) Source() string { return in.first.header.Source }

// Describe says what was detected in the first file.
func (in *Input) Describe() string { return in.first.describe() }

// open opens a file anew. One that has the first file's header is read like it.
func (in *Input) open(ctx context.Context, path location.Path) (*part, error) {
	if in.first.layout.Format != CSV {
		return in.options.openPart(ctx, path, nil)
	}
	return in.options.openPart(ctx, path, &in.first.shape)
}

// Feed emits every record, raw. It may be called once.
func Feed[T any](ctx context.Context, in *Input, feed *chunk.Feed[T]) (err error) {
	// Outside a job, and once the step has begun, there is nowhere to keep it.
	_ = remembered.Set(ctx, memory{in.options.key(), in.first.shape})

	var done, total int64
	for _, path := range in.paths {
		total += path.Size
	}
	for i, path := range in.paths {
		p := in.first
		if i > 0 {
			if p, err = in.open(ctx, path); err != nil {
				return err
			}
		}
		err = feedPart(ctx, p, in.Styles, feed, func() {
			if feed.Progress != nil && total > 0 && !path.Pipe {
				feed.Progress(done+min(p.file.Done(), path.Size), total)
			}
		})
		if p.file.Close(); err != nil {
			return err
		}
		in.paths[i].Digest = p.file.Path.Digest
		done += path.Size
		jobctx.From(ctx).Reading.BeforeDone(path.Verify)
	}
	return nil
}

func feedPart[T any](ctx context.Context, p *part, styles []cell.Style, feed *chunk.Feed[T], progress func()) error {
	log, encoding := jobctx.Logger(ctx), p.file.Encoding()
	log.Info("reading " + p.describe())
	header, layout := p.header, p.layout
	layout.Styles = styles
	header.Format, _ = json.Marshal(layout) // it has only strings and numbers
	if err := feed.Header(header); err != nil {
		return err
	}
	var count int
	remarks, err := p.records(func(r *location.Record) error {
		if count++; count%1024 == 0 {
			progress()
		}
		if r.Fault != nil {
			return feed.Reject(chunk.Record{Bytes: r.Bytes, Line: r.Line}, r.Fault)
		}
		return feed.Raw(chunk.Record{Bytes: r.Bytes, Line: r.Line})
	})
	if found := p.file.Encoding(); found != encoding && found != "utf-8" {
		log.Info(fmt.Sprintf("%s turned out to be in %s", p.file.Path, found))
	}
	if err != nil {
		return err
	}
	remarks.log(log, p.file.Path)
	progress()
	return nil
}

// Read opens the input and feeds all of it.
func Read[T any](ctx context.Context, o Options, feed *chunk.Feed[T]) error {
	in, err := Open(ctx, o)
	if err != nil {
		return err
	}
	defer in.Close()
	return Feed(ctx, in, feed)
}
