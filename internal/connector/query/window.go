package query

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// An Axis is a column of integers, dates or times, by which some rows are newer than others.
type Axis struct {
	Column string   `json:"column"`
	Kind   row.Kind `json:"kind"`
}

// FormatTime writes a value of the axis as a [Window] takes it.
func (a Axis) FormatTime(at time.Time) string {
	text := at.UTC().Format("2006-01-02 15:04:05.999999")
	switch a.Kind {
	case row.Instant:
		return text + "+00:00"
	case row.Date:
		return strings.TrimSuffix(text, " 00:00:00")
	default:
		return text
	}
}

// A Window is the rows in a range of an axis. It is stored in the ledger.
type Window struct {
	Axis
	// From is included, and is empty for no bound.
	From string `json:"from,omitempty"`
	// To is empty for a window with no rows.
	To        string `json:"to,omitempty"`
	ExcludeTo bool   `json:"excludeTo,omitempty"`
}

// An Extent says how far a source reaches along an axis.
type Extent struct {
	Axis
	// Table is the full name of a source that is one.
	Table string
	// Columns are the names of all of the source's.
	Columns []string
	// Newest is the highest value, and Reached the highest that is not in the future.
	// Each is empty if there is none.
	Newest, Reached string
}

// largestZone is how far ahead of UTC a time with no zone may be, and yet not in the future.
const largestZone = 14 * time.Hour

// Measure returns the extent of the whole source. It refuses a column with values that
// no window would hold.
func (s Source) Measure(ctx context.Context, defaultDB *sqldb.DB, name string) (e Extent, err error) {
	s.Window = nil
	open, err := s.open(ctx, defaultDB)
	if err != nil {
		return e, err
	}
	defer open.close() //nolint:errcheck // only read
	open.axis, e.Columns = name, sqldb.NamesOf(open.query.Columns)
	if table := open.query.Table; table != nil {
		e.Table = table.SQL()
	}
	err = open.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
		if err := open.setUp(ctx, tx); err != nil {
			return err
		}
		if e.Axis, err = open.findAxis(ctx, tx, name); err != nil {
			return err
		}
		if err := open.refuseIncomparable(ctx, tx, e.Axis); err != nil {
			return err
		}
		if e.Newest, err = open.highest(ctx, tx, e.Axis, ""); err != nil {
			return err
		}
		horizon := time.Now()
		if e.Kind != row.Instant {
			horizon = horizon.Add(largestZone)
		}
		at, isTime := row.ParseTime(e.Newest) // infinity is none
		if e.Reached = e.Newest; e.Newest != "" && e.Kind != row.Integer && (!isTime || at.After(horizon)) {
			e.Reached, err = open.highest(ctx, tx, e.Axis, e.FormatTime(horizon))
		}
		return err
	})
	return e, err
}

func (s *session) findAxis(ctx context.Context, tx *sqlx.Tx, name string) (Axis, error) {
	names := sqldb.NamesOf(s.query.Columns)
	i := row.Find(names, name)
	if i < 0 {
		return Axis{}, errs.Refuse(fmt.Errorf("--since-column %q is not among %s", name, strings.Join(names, ", ")))
	}
	if s.paging.DynamicTypes {
		return s.axisByValue(ctx, tx, names[i])
	}
	columns, err := s.catalog.ResultColumns(ctx, tx, s.query)
	if err != nil {
		return Axis{}, err
	}
	kind := cmp.Or(s.query.Columns[i].Form.Axis, columns[i].Kind)
	if kind != row.Integer && !kind.IsTime() {
		return Axis{}, errs.Refuse(fmt.Errorf("--since-column %q is of type %s; name a column of timestamps, dates or integers, or cast it in a --query",
			names[i], strings.ToLower(s.query.Columns[i].Type)))
	}
	return Axis{names[i], kind}, nil
}

// axisByValue goes by any one value, to whose kind refuseIncomparable holds the others.
func (s *session) axisByValue(ctx context.Context, tx *sqlx.Tx, name string) (Axis, error) {
	var value any
	err := tx.QueryRowContext(ctx, s.query.With+"SELECT "+s.list([]column{{Name: name}}, s.paging.Exact)+" FROM tranche_source q LIMIT 1", s.query.Args...).Scan(&value)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return Axis{}, err
	}
	switch text, isText := value.(string); {
	case !isText:
		return Axis{name, row.Integer}, nil
	case len(text) == len(time.DateOnly):
		return Axis{name, row.Date}, nil
	default:
		return Axis{name, row.Timestamp}, nil
	}
}

func (s *session) refuseIncomparable(ctx context.Context, tx *sqlx.Tx, a Axis) error {
	var isNull []bool
	own := "q." + s.paging.Quote(a.Column)
	incomparable := s.isNull(s.comparable(a, own))
	if c, err := s.columnNamed(a.Column); err == nil && c.Form.OffAxis != "" {
		incomparable += " OR " + c.Form.OffAxis
	}
	err := tx.SelectContext(ctx, &isNull, s.query.With+"SELECT "+s.isNull(own)+" FROM tranche_source q WHERE "+incomparable+" LIMIT 1", s.query.Args...)
	switch {
	case err != nil || len(isNull) == 0:
		return err
	case isNull[0]:
		return errs.Refuse(fmt.Errorf("--since-column %q is NULL in some rows, which no run would take; fill them in, or use coalesce() in a --query", a.Column))
	default:
		return errs.Refuse(fmt.Errorf("--since-column %q must hold only integers, or only dates and times like 2026-01-31 23:59:00; fix the others, or convert them in a --query", a.Column))
	}
}

// highest returns the axis's highest value, or its highest up to limit.
func (s *session) highest(ctx context.Context, tx *sqlx.Tx, a Axis, limit string) (string, error) {
	st, condition := s.newStatement(), "1 = 1"
	if limit != "" {
		condition = st.axisIs(a, "<=", limit)
	}
	var value sql.NullString
	selected := fmt.Sprintf(s.paging.Exact, "max("+s.comparable(a, "q."+s.paging.Quote(a.Column))+")")
	err := tx.GetContext(ctx, &value, s.query.With+"SELECT "+selected+" FROM tranche_source q WHERE "+condition, st.args...)
	if at, isTime := row.ParseTime(value.String); isTime {
		return a.FormatTime(at), err
	}
	return value.String, err
}

// comparable returns an expression that orders values of the axis.
func (s *session) comparable(a Axis, value string) string {
	if format, converts := s.paging.Comparable[a.Kind]; converts {
		return fmt.Sprintf(format, value)
	}
	return value
}

// axisIs returns a condition on the rows q.
func (st *statement) axisIs(a Axis, operator, bound string) string {
	if c, err := st.columnNamed(a.Column); err == nil && c.Form.Compare != nil {
		return c.Form.Compare(operator, bound, st.bind)
	}
	var value string
	if n, err := strconv.ParseInt(bound, 10, 64); err == nil {
		value = "CAST(" + st.bind(n) + " AS bigint)" // an overlap may reach below a narrower type
	} else {
		value = st.bind(bound)
	}
	return st.comparable(a, "q."+st.paging.Quote(a.Column)) + " " + operator + " " + st.comparable(a, value)
}

// narrowed selects those of the source's rows that are in its window.
func (st *statement) narrowed() string {
	w, condition := st.Window, "1 = 0"
	switch {
	case w == nil:
		return st.whole
	case w.To == "":
	case w.ExcludeTo:
		condition = st.axisIs(w.Axis, "<", w.To)
	default:
		condition = st.axisIs(w.Axis, "<=", w.To)
	}
	if w.From != "" {
		condition += " AND " + st.axisIs(w.Axis, ">=", w.From)
	}
	return "SELECT * FROM (\n" + st.whole + "\n) q WHERE " + condition
}
