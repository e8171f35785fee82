// Package format is transitional: its files are in internal/format until no caller
// uses the forwarders below the first group.
package format

import (
	"context"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/input"
	seam "github.com/tranche/tranche/internal/format/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// These keep their names here.
type (
	Output         = seam.Output
	Encoder        = seam.Encoder
	EncoderOptions = seam.EncoderOptions
	Options        = seam.Options
	Layout         = seam.Layout
	Selection      = seam.Selection
	Binding        = seam.Binding
	FastPath       = seam.FastPath
)

// CheckText keeps its name.
func CheckText(text []byte) error { return seam.CheckText(text) }

// PlainField keeps its name.
func PlainField(text []byte) row.Field { return seam.PlainField(text) }

// RecordParser will be Parser.
type RecordParser = seam.Parser

// All that follows goes.
type (
	Format      = string
	Parser      = seam.OldParser
	Memo[V any] = formats.LayoutCache[V]
)

// The formats.
const (
	CSV   = "csv"
	JSON  = "json"
	JSONL = "jsonl"
	Fixed = "fixed"
)

// Input is input.Input.
type Input struct{ *input.Input }

// Open is input.Open.
func Open(ctx context.Context, o Options) (*Input, error) {
	in, err := input.Open(ctx, o, jobctx.From(ctx).Reader)
	return &Input{in}, err
}

// OpenPaths is input.OpenObjects.
func OpenPaths(ctx context.Context, o Options, objects []location.Object) (*Input, error) {
	in, err := input.OpenObjects(ctx, o, objects, jobctx.From(ctx).Reader)
	return &Input{in}, err
}

// Paths is Objects.
func (in *Input) Paths() []location.Object { return in.Objects() }

// Feed is input.Feed.
func Feed[T any](ctx context.Context, in *Input, feed *chunk.Feed[T]) error {
	return input.Feed(ctx, in.Input, jobctx.Logger(ctx), feed)
}

// Read is input.Open and input.Feed.
func Read[T any](ctx context.Context, o Options, feed *chunk.Feed[T]) error {
	in, err := Open(ctx, o)
	if err != nil {
		return err
	}
	defer in.Close()
	return Feed(ctx, in, feed)
}

// Survey is input.ProfileOptions and input.Profile.
type Survey struct {
	Nulls      row.Nulls
	Start      func(names []row.Name) *infer.Profile
	Unfinished func(names []row.Name) bool
	Quick      bool
	input.Profile
	Total *infer.Position
}

// Survey is Profile.
func (in *Input) Survey(ctx context.Context, s *Survey) error {
	p, err := in.Profile(ctx, input.ProfileOptions{Nulls: s.Nulls, NewField: s.Start, NeedsMore: s.Unfinished, SampleOnly: s.Quick})
	if err == nil {
		s.Profile, s.Total = *p, p.TotalsRow
	}
	return err
}

// Stem is location.Object.Stem.
func Stem(path string) (stem, extension string) {
	name := compression.TrimExtensions(filepath.Base(path))
	return strings.TrimSuffix(name, filepath.Ext(name)), strings.ToLower(filepath.Ext(name))
}

// RuneOffset is replaced by fixed.Span.
func RuneOffset(text []byte, count int) (offset int) {
	for ; count > 0 && offset < len(text); count-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}
func init() { seam.CheckOptions = formats.Check }
