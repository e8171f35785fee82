package transfer

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// An overlap is how far behind its cursor a copy starts: a count for integers, or a length of time.
type overlap struct {
	count  int64
	length time.Duration
}

func parseOverlap(text string) (o overlap, err error) {
	if text == "" {
		return o, nil
	}
	if o.count, err = strconv.ParseInt(text, 10, 64); err != nil {
		o.count = 0 // one out of range is not
		o.length, err = time.ParseDuration(text)
	}
	if err != nil || o.count < 0 || o.length < 0 {
		return o, errs.Usage(fmt.Errorf("--overlap %q is neither a length of time like 5m or 48h, nor a count for a column of integers", text))
	}
	return o, nil
}

// before returns the value that far before a cursor's, or none for none.
func (o overlap) before(axis query.Axis, cursor string) (string, error) {
	n, notInteger := strconv.ParseInt(cursor, 10, 64)
	at, isTime := row.ParseTime(cursor)
	switch counts := axis.Kind == row.Integer; {
	case counts && o.length > 0:
		return "", errs.Usage(fmt.Errorf("--since-column %q holds integers, so give --overlap as a count, such as 1000", axis.Column))
	case !counts && o.count > 0:
		return "", errs.Usage(fmt.Errorf("--since-column %q holds dates or times, so give --overlap a unit, such as 5m or 48h", axis.Column))
	case cursor == "":
		return "", nil
	case counts && notInteger == nil:
		return strconv.FormatInt(max(n, math.MinInt64+o.count)-o.count, 10), nil
	case counts || !isTime:
		return "", errs.Refuse(fmt.Errorf("the cursor in tranche_cursor is %q, which is no value of column %q; correct it, or delete its row to take every row again", cursor, axis.Column))
	}
	if at = at.Add(-o.length); axis.Kind == row.Date {
		at = at.Truncate(24 * time.Hour) // a row of 23:59 has the date of that whole day
	}
	if at.Year() < 1 { // as Go's zero time is
		return "", nil
	}
	return axis.FormatTime(at), nil
}
