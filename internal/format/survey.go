package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/fake"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/row"
)

// surveyStride is how many records are seen between asking whether to go on.
const surveyStride = 2000

// Rereadable reports whether all of the input can be seen before it is fed.
func (in *Input) Rereadable() bool {
	return !slices.ContainsFunc(in.paths, func(p location.Path) bool { return p.Pipe })
}

// Semicolons reports whether the input is delimited as it is where numbers have
// a decimal comma.
func (in *Input) Semicolons() bool { return in.first.semicolons() }

func (p *part) semicolons() bool { return p.layout.Delimiter == ';' }

var errEnough = errors.New("enough has been seen")

// lookAhead visits what can be seen of the input without using it up: files, and
// the start of a first pipe. It may run while the input is being fed.
func (in *Input) lookAhead(ctx context.Context, visit func(*part) error) error {
	for i, path := range in.paths {
		var p *part
		switch {
		case path.Pipe && i > 0:
			continue
		case path.Pipe:
			first := *in.first
			first.file = in.ahead.Fork()
			p = &first
		default:
			if fake.Is(path.Name) {
				path.Name = fake.Prefix + "100" // they are all alike
			}
			var err error
			if p, err = in.open(ctx, path); err != nil {
				return err
			}
		}
		p.index = i
		err := visit(p)
		if p.file.Close(); errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// FirstRecords returns, for each of the paths, the hashes of up to count of its
// first records. A pipe that is not the first path cannot be looked at.
func (in *Input) FirstRecords(ctx context.Context, count int) ([][]uint64, error) {
	all := make([][]uint64, len(in.paths))
	return all, in.lookAhead(ctx, func(p *part) error {
		hashes := &all[p.index]
		_, err := p.records(func(record *location.Record) error {
			if *hashes = append(*hashes, hashWords(record.Bytes)); len(*hashes) == count {
				return errEnough
			}
			return nil
		})
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	})
}

// hashWords leaves out quotes, delimiters and spaces, which a spreadsheet may
// change when it saves a file.
func hashWords(record []byte) uint64 {
	words := bytes.FieldsFunc(record, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	return xxh3.Hash(bytes.Join(words, []byte{' '}))
}

// Check binds the selection to every file that can be looked at.
func (in *Input) Check(ctx context.Context, selection Selection) error {
	return in.lookAhead(ctx, func(p *part) error {
		_, err := p.bind(selection)
		return err
	})
}

func (p *part) bind(selection Selection) (*Binding, error) {
	binding, err := p.layout.Bind(selection)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.file.Path, err)
	}
	return binding, nil
}

// Preview visits the first records, parsed or with the reason why they are bad,
// until visit returns false.
func (in *Input) Preview(ctx context.Context, selection Selection, visit func(cell.Place, []cell.Field, error) bool) error {
	return in.lookAhead(ctx, func(p *part) error {
		binding, err := p.bind(selection)
		if err != nil {
			return err
		}
		return p.parsed(binding.Parser(), visit)
	})
}

func (p *part) parsed(parser *Parser, visit func(cell.Place, []cell.Field, error) bool) error {
	_, err := p.records(func(record *location.Record) error {
		fields, err := []cell.Field(nil), record.Fault
		if err == nil {
			fields, err = parser.Parse(record.Bytes)
		}
		if !visit(cell.Place{Source: p.header.Source, Line: record.Line, Semicolons: p.semicolons()}, fields, err) {
			return errEnough
		}
		return nil
	})
	return err
}

// A Survey looks through the input for what each field holds.
type Survey struct {
	Nulls cell.Nulls
	// Start returns the survey of a field, or nil if it is of no interest. The
	// last of names is the field's. For JSON it is called as keys turn up.
	Start func(names []row.Name) *cell.Profile
	// Unfinished, if set, can keep the survey going when all fields are settled.
	Unfinished func(names []row.Name) bool
	// Quick stops after a sample, whatever is unsettled.
	Quick bool

	// Names and Fields are the result.
	Names  []row.Name
	Fields []*cell.Profile
	// Partial says that the survey was quick, and wanted to see more.
	Partial bool
	// FirstFault is why the first bad record is bad.
	FirstFault error
	// Total is where the last record is, if it looks like a row of totals.
	Total *cell.Place

	records int
	// mixed says that the first file's spellings say nothing of some other's.
	mixed bool
}

// Survey runs s. Bad records are passed over, to be rejected when they are fed.
func (in *Input) Survey(ctx context.Context, s *Survey) error {
	for _, name := range in.first.layout.Names {
		s.add(name)
	}
	if len(in.paths) > 1 {
		err := in.lookAhead(ctx, func(p *part) error {
			s.mixed = s.mixed || p.semicolons() != in.Semicolons()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return in.lookAhead(ctx, func(p *part) error {
		selection := Selection{Names: s.Names, IgnoreExtra: true}
		for slot := range s.Names {
			selection.Optional = append(selection.Optional, slot)
		}
		binding, err := p.bind(selection)
		if err != nil {
			return err
		}
		parser := binding.Parser()
		if in.first.layout.Format == JSON {
			parser.discover = s.discover
		}
		// A run of empty lines can stand for any number of records with no read between.
		err = p.parsed(parser, func(at cell.Place, fields []cell.Field, fault error) bool {
			return s.observe(at, fields, fault) && (s.records%surveyStride != 0 || ctx.Err() == nil)
		})
		return cmp.Or(context.Cause(ctx), err)
	})
}

func (s *Survey) add(name row.Name) {
	s.Names = append(s.Names, name)
	s.Fields = append(s.Fields, s.Start(s.Names))
}

func (s *Survey) discover(key string) (slot int, err error) {
	if len(s.Names) == csv.MaxFields {
		return 0, fmt.Errorf("the records have more than the limit of %d keys", csv.MaxFields)
	}
	s.add(row.NextName(s.Names, key))
	return len(s.Names) - 1, nil
}

func (s *Survey) observe(at cell.Place, fields []cell.Field, fault error) bool {
	if fault != nil && s.FirstFault == nil {
		s.FirstFault = fmt.Errorf("%s line %d: %w", at.Source, at.Line, fault)
	}
	for slot, field := range fields {
		if survey := s.Fields[slot]; survey != nil {
			survey.Observe(field, s.Nulls, at)
		}
	}
	if s.Total = nil; len(fields) > 1 && isTotal(fields[0].Text) {
		s.Total = new(at)
	}
	if s.records++; s.records%surveyStride != 0 {
		return true
	}
	unsettled := s.mixed || s.Unfinished != nil && s.Unfinished(s.Names) ||
		slices.ContainsFunc(s.Fields, func(f *cell.Profile) bool { return f != nil && !f.Settled() })
	s.Partial, s.Total = unsettled && s.Quick, nil
	return unsettled && !s.Quick
}

func isTotal(text []byte) bool {
	return len(text) >= len("sum") && len(text) <= len("grand total:") && (text[0]|0x20 == 't' || text[0]|0x20 == 'g' || text[0]|0x20 == 's') &&
		slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, row.Key(string(text)))
}
