package load

import (
	"context"

	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/sqlite"
)

// Preflight finds, from a sample of each file, most of what would refuse a new
// load. It leaves pipes unread. A nil db stands for an empty database.
func Preflight(ctx context.Context, values Values, db *sqldb.DB) error {
	s, err := settingsOf(values)
	if err != nil {
		return err
	}
	objects, err := location.List(ctx, s.input.Path)
	if err != nil || objects[0].Pipe {
		return errs.Refuse(err)
	}
	in, existing, err := s.open(ctx, db)
	if err != nil {
		return err
	}
	defer in.Close()
	columns, known, err := s.pipeline.Sample(ctx, file.SchemaOf(in), existing)
	if known && len(s.table.Key) > 0 { // only for its check of the key
		_, err = table.CreateStatement(sqlite.Dialect{}, "t", columns, s.table.Key)
	}
	return errs.Refuse(err)
}

// open opens the files, and describes the table if it exists.
func (s *settings) open(ctx context.Context, db *sqldb.DB) (in *input.Input, existing *table.Table, err error) {
	if db != nil {
		err = db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
			existing, err = table.Describe(ctx, tx.Tx, s.table.Name)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	in, err = input.Open(ctx, s.input, nil)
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

// DryRun plans a load and writes nothing. A nil db stands for an empty SQLite
// database.
func DryRun(ctx context.Context, values Values, db *sqldb.DB) (*Preview, error) {
	s, err := settingsOf(values)
	if err != nil {
		return nil, err
	}
	in, existing, err := s.open(ctx, db)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	rows, err := s.pipeline.Preview(ctx, file.SchemaOf(in), existing)
	if err != nil {
		return nil, errs.Refuse(err)
	}
	v := &Preview{
		Detected: append([]string{in.Describe()}, rows.Notes...), Table: s.table.Name, Columns: rows.Columns,
		Rows: [][]*string{}, Problems: append([]string{}, rows.Problems...),
	}
	for _, line := range rows.Rows {
		v.Rows = append(v.Rows, valuesOf(line))
	}
	if existing == nil {
		var dialect sqldb.WritableDialect = sqlite.Dialect{}
		if db != nil {
			dialect = db.Dialect
		}
		v.DDL, err = table.CreateStatement(dialect, s.table.Name, rows.Columns, s.table.Key)
	}
	return v, err
}

func valuesOf(line row.Line) (values []*string) {
	for text, valid := range line.Fields() {
		if values = append(values, nil); valid {
			values[len(values)-1] = new(string(text))
		}
	}
	return values
}
