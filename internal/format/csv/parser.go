package csv

import (
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// Keyed implements [format.Syntax].
func (Dialect) Keyed() bool { return false }

// Titles implements [format.Syntax].
func (d Dialect) Titles(header []byte) ([]row.Field, error) { return d.AppendFields(nil, header) }

// NewParser implements [format.Syntax].
func (d Dialect) NewParser(b *format.Binding) format.Parser {
	p := parser{format.NewRowSelector(b), d}
	if !d.hasPlainRecords() {
		return &p
	}
	return &scanningParser{fastPath{p, scanner{delimiter: d.Delimiter}}}
}

// NewFastPath implements [format.FastSyntax].
func (d Dialect) NewFastPath(b *format.Binding) format.FastPath {
	if !d.hasPlainRecords() {
		return nil
	}
	return &fastPath{parser{format.NewRowSelector(b), d}, scanner{delimiter: d.Delimiter}}
}

func (d Dialect) hasPlainRecords() bool { return !d.Padded && !d.NoQuotes }

// parser handles any record, a field at a time.
type parser struct {
	format.RowSelector
	dialect Dialect
}

func (p *parser) Parse(record []byte) ([]row.Field, error) { return p.ParseText(record, p.parse) }

func (p *parser) parse(record []byte) (_ []row.Field, err error) {
	if p.Row, err = p.dialect.AppendFields(p.Row[:0], record); err != nil {
		return nil, err
	}
	return p.Select(record)
}

type fastPath struct {
	parser
	scanner
}

// scanningParser takes the fast path itself, where a record allows.
type scanningParser struct{ fastPath }

func (p *scanningParser) Parse(record []byte) ([]row.Field, error) {
	ends := p.FieldEnds(record)
	if ends == nil || len(ends) > cap(p.Row) {
		return p.parser.Parse(record)
	}
	fields, start := p.Row[:len(ends)], 0
	for i, end := range ends {
		fields[i], start = format.PlainField(record[start:end]), end+1
	}
	p.Row = fields
	return p.Select(record)
}
