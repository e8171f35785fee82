package pipeline

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/row"
)

// checkNUL is for a field that goes to its column as it is. Where there are
// assignments, the parser has let NULs through for them to remove.
func (p *plan) checkNUL(index int, field row.Field) error {
	if bytes.IndexByte(field.Text, 0) < 0 {
		return nil
	}
	return p.inColumn(index, format.ErrNUL)
}

// advise adds to the error of a field the assignment that mends it, if one does.
func advise(err error) error {
	if errors.Is(err, format.ErrSameFlatName) {
		return fmt.Errorf("%w, and --set COLUMN=KEY.MEMBER takes a value from one", err)
	}
	if errors.Is(err, format.ErrUnplannedKey) {
		return fmt.Errorf("%w. A load that starts afresh can also %s", err, newColumnAdvice)
	}
	at, named := errors.AsType[*errs.ColumnError](err)
	if !named || !errors.Is(err, format.ErrNUL) {
		return err
	}
	column := row.ColumnName(at.Column)
	set := fmt.Sprintf(`%s=replace(%s,"\u0000","")`, column, expr.Reference(column))
	return fmt.Errorf("%w; to remove it, add --set %s", err, shell.Word(set))
}
