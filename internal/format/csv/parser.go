package csv

import (
	"bytes"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// Keyed implements [format.Syntax].
func (Dialect) Keyed() bool { return false }

// HeaderFields implements [format.Syntax].
func (d Dialect) HeaderFields(header []byte) ([]row.Field, error) { return d.AppendFields(nil, header) }

// NewParser implements [format.Syntax].
func (d Dialect) NewParser(b *format.Binding) format.Parser {
	return d.newParser(b, d.hasPlainRecords())
}

// NewFastPath implements [format.FastSyntax].
func (d Dialect) NewFastPath(b *format.Binding) format.FastPath {
	if !d.hasPlainRecords() {
		return nil
	}
	return d.newParser(b, false)
}

func (d Dialect) hasPlainRecords() bool {
	return !d.Padded && !d.NoQuotes && d.Escape != Backslash && d.Long == ""
}

type parser struct {
	format.RowSelector
	scanner
	dialect Dialect
	// scanFirst makes Parse try the scanner. On a fast path, the caller has done so.
	scanFirst bool
}

func (d Dialect) newParser(b *format.Binding, scanFirst bool) *parser {
	return &parser{format.NewRowSelector(b), scanner{delimiter: d.Delimiter}, d, scanFirst}
}

func (p *parser) Parse(record []byte) ([]row.Field, error) {
	var ends []int
	if p.scanFirst {
		ends = p.FieldEnds(record)
	}
	if ends == nil || len(ends) > cap(p.Row) {
		return p.ParseText(record, p.parse)
	}
	fields, start := p.Row[:len(ends)], 0
	for i, end := range ends {
		fields[i], start = format.PlainField(record[start:end]), end+1
	}
	p.Row = fields
	return p.Select(record)
}

func (p *parser) parse(record []byte) (fields []row.Field, err error) {
	if p.Row, err = p.dialect.AppendFields(p.Row[:0], record); err == nil {
		if p.dialect.Escape == Backslash {
			keepEmptyText(p.Row)
		}
		fields, err = p.Select(record)
	}
	if err == nil && p.dialect.Escape == Backslash && bytes.IndexByte(record, '\\') >= 0 {
		err = p.CheckFields(fields)
	}
	if err != nil && p.dialect.needsEscapes(record, p.RowWidth()) {
		return nil, errEscapes
	}
	return fields, err
}

// keepEmptyText leaves only \N to be NULL.
func keepEmptyText(fields []row.Field) {
	for i, field := range fields {
		if field.Form == row.Unquoted && len(field.Text) == 0 {
			fields[i].Form = row.Quoted
		}
	}
}
