package input

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// ProfileOptions say what [Input.Profile] is to find out.
type ProfileOptions struct {
	// Names are the fields that are known from the start: by default, the first file's.
	Names []row.Name
	Nulls row.Nulls
	// NewField returns an empty profile for the last of names, or nil if that field
	// is of no interest. For a keyed format it is called as keys turn up.
	NewField func(names []row.Name) *infer.Profile
	// NeedsMore, if set, can keep the pass going when all fields are settled.
	NeedsMore func(names []row.Name) bool
	// SampleOnly stops after the first records, whatever is unsettled.
	SampleOnly bool
	// KeepNUL is [format.Selection.KeepNUL].
	KeepNUL bool
}

// A Profile is what the input's fields were seen to hold.
type Profile struct {
	Names []row.Name
	// Fields has what NewField returned for each of Names.
	Fields []*infer.Profile
	// Partial says that SampleOnly stopped a pass that needed more.
	Partial bool
	// Stopped says that the pass ended before the input did.
	Stopped bool
	// FirstFault is why the first bad record is bad.
	FirstFault error
}

// Profile looks through the input until each field is settled. Bad records are
// skipped, to be rejected when they are fed.
func (in *Input) Profile(ctx context.Context, o ProfileOptions) (*Profile, error) {
	if o.Names == nil {
		o.Names = in.Layout().Names
	}
	p := &profiler{options: o}
	for _, name := range o.Names {
		p.add(name)
	}
	if len(in.objects) > 1 {
		err := in.lookAhead(ctx, func(f openFile) error {
			p.mixedLocales = p.mixedLocales || f.Info().LikelyDecimalComma != in.Semicolons()
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return &p.Profile, in.lookAhead(ctx, func(f openFile) error {
		selection := format.Selection{Names: p.Names, IgnoreExtra: true, KeepNUL: o.KeepNUL}
		for index := range p.Names {
			selection.Optional = append(selection.Optional, index)
		}
		if in.Layout().Keyed() {
			selection.OnNewKey = p.addKey
		}
		// A run of empty lines can stand for any number of records with no read between.
		err := f.parse(selection, func(at infer.Position, fields []row.Field, fault error) bool {
			return p.observe(at, fields, fault) && (p.records%infer.Stride != 0 || ctx.Err() == nil)
		})
		return cmp.Or(context.Cause(ctx), err)
	})
}

type profiler struct {
	Profile
	options ProfileOptions
	records int
	// mixedLocales says that the files differ in their likely decimal mark, so that
	// the first says nothing of the others.
	mixedLocales bool
}

func (p *profiler) add(name row.Name) {
	p.Names = append(p.Names, name)
	p.Fields = append(p.Fields, p.options.NewField(p.Names))
}

func (p *profiler) addKey(key string) (index int, err error) {
	if len(p.Names) == format.MaxFields {
		return 0, fmt.Errorf("the records have more than the limit of %d keys", format.MaxFields)
	}
	p.add(row.NextName(p.Names, key))
	return len(p.Names) - 1, nil
}

// observe reports whether to go on.
func (p *profiler) observe(at infer.Position, fields []row.Field, fault error) bool {
	if fault != nil && p.FirstFault == nil {
		p.FirstFault = fmt.Errorf("%s line %d: %w", at.Source, at.Line, fault)
	}
	for index, field := range fields {
		if profile := p.Fields[index]; profile != nil {
			profile.Observe(field, p.options.Nulls, at)
		}
	}
	if p.records++; p.records%infer.Stride != 0 {
		return true
	}
	unsettled := p.mixedLocales || p.options.NeedsMore != nil && p.options.NeedsMore(p.Names) ||
		slices.ContainsFunc(p.Fields, func(f *infer.Profile) bool { return f != nil && !f.Settled() })
	p.Partial = unsettled && p.options.SampleOnly
	p.Stopped = !unsettled || p.options.SampleOnly
	return !p.Stopped
}
