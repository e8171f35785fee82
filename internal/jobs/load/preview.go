package load

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Preflight finds, from a sample of each file, most of what would refuse a new
// load. It leaves pipes unread. A nil db stands for an empty database.
func Preflight(ctx context.Context, values Values, db *sqldb.DB) error {
	s, err := settingsOf(values)
	if err != nil {
		return err
	}
	paths, err := location.Expand(s.input.Path)
	if err != nil || paths[0].Pipe {
		return errs.Refuse(err)
	}
	in, existing, err := s.look(ctx, db)
	if err != nil {
		return err
	}
	defer in.Close()
	p, _, err := s.plan(ctx, in, existing, true)
	if err == nil && p != nil && len(s.key) > 0 { // only for its check of the key
		_, err = table.CreateStatement(sqldb.SQLite, "t", p.Columns, s.key)
	}
	return errs.Refuse(err)
}

func (s *settings) look(ctx context.Context, db *sqldb.DB) (in *format.Input, existing *table.Table, err error) {
	if db != nil {
		err = db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
			existing, err = table.Describe(ctx, tx.Tx, s.table)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	in, err = format.Open(ctx, s.input)
	return in, existing, errs.Refuse(err)
}

// A Preview is what a load would do.
type Preview struct {
	// Detected says how the input is read.
	Detected []string `json:"detected"`
	Table    string   `json:"table"`
	// DDL is empty if the table exists.
	DDL     string       `json:"ddl"`
	Columns []row.Column `json:"columns"`
	// Rows are the first ones, with nil for NULL.
	Rows [][]*string `json:"rows"`
	// Problems are the bad records among them.
	Problems []string `json:"problems"`
}

const (
	previewRows = 10
	// previewRecords bounds the search for rows that --where keeps.
	previewRecords = 100_000
)

// DryRun plans a load and writes nothing. A nil db stands for an empty SQLite
// database.
func DryRun(ctx context.Context, values Values, db *sqldb.DB) (*Preview, error) {
	s, err := settingsOf(values)
	if err != nil {
		return nil, err
	}
	in, existing, err := s.look(ctx, db)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	s.dryRun = true
	p, notes, err := s.plan(ctx, in, existing, false)
	if err != nil {
		return nil, errs.Refuse(err)
	}
	v := &Preview{Detected: append([]string{in.Describe()}, notes...), Table: s.table, Columns: p.Columns, Rows: [][]*string{}, Problems: []string{}}
	if existing == nil {
		dialect := sqldb.SQLite
		if db != nil {
			dialect = db.Dialect
		}
		if v.DDL, err = table.CreateStatement(dialect, s.table, p.Columns, s.key); err != nil {
			return nil, err
		}
	}
	return v, errs.Refuse(v.fill(ctx, in, p))
}

func (v *Preview) fill(ctx context.Context, in *format.Input, p *plan) error {
	f, err := p.compiled()
	if err != nil {
		return err
	}
	records := 0
	return in.Preview(ctx, p.selection(), func(at cell.Place, fields []cell.Field, err error) bool {
		var line row.Line
		var kept bool
		if err == nil {
			line, kept, err = p.transform(f, fields)
		}
		if err != nil {
			v.Problems = append(v.Problems, fmt.Sprintf("%s line %d: %v", at.Source, at.Line, err))
		} else if kept {
			v.Rows = append(v.Rows, valuesOf(line))
		}
		records++
		return len(v.Rows)+len(v.Problems) < previewRows && records < previewRecords
	})
}

func valuesOf(line row.Line) (values []*string) {
	for text, valid := range line.Fields() {
		if values = append(values, nil); valid {
			values[len(values)-1] = new(string(text))
		}
	}
	return values
}
