package file

import (
	"context"
	"errors"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/row"
)

// Source is the [connector.Source] of files, in any location and format.
type Source struct {
	Options format.Options
	// List returns the files to read. It runs on the manager.
	List func(context.Context) ([]location.Object, error)

	// opened is set by Read, which takes turns with the callers of Schema.
	opened *input.Input
}

// Raw implements [connector.Source].
func (*Source) Raw() bool { return true }

// Read implements [chunk.Reader].
func (s *Source) Read(ctx context.Context, feed *chunk.Feed[row.Line]) error {
	if p := jobctx.Assigned(ctx); p != nil {
		return input.ReadPartition(ctx, p, feed.Raw)
	}
	objects, err := s.List(ctx)
	if err != nil {
		return err
	}
	if s.opened, err = input.OpenObjects(ctx, s.Options, objects, jobctx.From(ctx).Reader); err != nil {
		return err
	}
	defer s.opened.Close()
	return input.Feed(ctx, s.opened, notice.LogTo(jobctx.Logger(ctx)), feed)
}

// Schema implements [connector.Source].
func (s *Source) Schema(*chunk.Control) (connector.Schema, error) {
	if s.opened == nil {
		return connector.Schema{}, errors.New("the table cannot be planned before the input is open")
	}
	return SchemaOf(s.opened), nil
}

// SchemaOf returns the schema of files that are open.
func SchemaOf(files *input.Input) connector.Schema {
	return connector.Schema{Source: files.Source(), Files: files}
}
