package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// syntax is that of a row's record, which is a line of CSV that starts at column A. Texts and
// times are in quotes. Numbers, true, false and errors such as #N/A are bare. So a record does
// not depend on how the workbook was saved, and a reject can be read and loaded.
type syntax struct {
	// Nulls are the errors that stand for NULL.
	Nulls []string `json:"nulls,omitempty"`
}

// uncalculated is the error that stands for a formula which has no stored result.
const uncalculated = "#UNCALCULATED"

var dialect = csv.Dialect{Delimiter: ',', Escape: csv.NoEscape}

// Keyed implements [format.Syntax].
func (syntax) Keyed() bool { return false }

// HeaderFields implements [format.Syntax].
func (syntax) HeaderFields(header []byte) ([]row.Field, error) { return dialect.HeaderFields(header) }

// NewParser implements [format.Syntax].
func (s syntax) NewParser(b *format.Binding) format.Parser {
	return &parser{format.NewRowSelector(b), s}
}

type parser struct {
	format.RowSelector
	syntax
}

// errorForm marks an error's field until it is known to be selected. No cell has this form.
const errorForm = row.JSONNested

func (p *parser) Parse(record []byte) ([]row.Field, error) { return p.ParseText(record, p.parse) }

func (p *parser) parse(record []byte) (fields []row.Field, err error) {
	if p.Row, err = dialect.AppendFields(p.Row[:0], record); err != nil {
		return nil, err
	}
	for i := range p.Row {
		switch field := &p.Row[i]; {
		case i >= p.RowWidth() && len(bytes.TrimSpace(field.Text)) > 0 && !p.IgnoresExtra():
			return nil, fmt.Errorf("column %s is outside the table, but holds %s; add --ignore-extra to leave it out", columnName(i+1), parse.Excerpt(field.Text))
		case len(field.Text) == 0:
		case field.Form == row.Quoted: // it is read as a CSV file's text is, so that --null applies
			field.Form = row.Unquoted
		case field.Text[0] != '#': // its decimal point is not the user's to choose
			field.Form = row.JSONLiteral
		case slices.Contains(p.Nulls, string(field.Text)):
			*field = row.Field{}
		default:
			field.Form = errorForm
		}
	}
	p.Row = p.Row[:min(len(p.Row), p.RowWidth())]
	if fields, err = p.Select(record); err != nil {
		return nil, err
	}
	if index := slices.IndexFunc(fields, func(f row.Field) bool { return f.Form == errorForm }); index >= 0 {
		return nil, &errs.ColumnError{Column: p.Title(index), Err: errorOfCell(string(fields[index].Text))}
	}
	return fields, nil
}

func errorOfCell(code string) error {
	if code == uncalculated {
		return errors.New("the cell's formula has no stored result; open the workbook in a spreadsheet, and save it")
	}
	return errs.Errorf("the cell has the error %s; fix it, or if it means no value, add %s", code, errs.Null.With(code))
}
