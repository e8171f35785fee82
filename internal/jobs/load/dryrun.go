package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Target is the database that a load would write to.
type Target struct {
	Dialect sqldb.WritableDialect
	// DB is nil for a file that does not exist yet.
	DB *sqldb.DB
}

// Preflight finds, from a sample of each file, most of what would refuse a new
// load. It leaves pipes unread.
func (l *Launch) Preflight(ctx context.Context, values pipeline.Values, target Target) error {
	s, err := settingsOf(values)
	if err != nil {
		return err
	}
	objects, err := l.find(ctx, s.input.Path)
	if err != nil || objects[0].Pipe {
		return errs.Refuse(err)
	}
	in, existing, err := s.open(ctx, objects, target.DB)
	if err != nil {
		return err
	}
	defer in.Close()
	columns, known, err := s.pipeline.QuickPlan(ctx, file.SchemaOf(in), existing)
	if known && len(s.table.Key) > 0 { // only for its check of the key
		_, err = table.CreateStatement(target.Dialect, "t", columns, s.table.Key)
	}
	return refuse(in, err)
}

// refuse puts what was doubtful about the input before err, as that is often its
// cause, and no log will show it.
func refuse(in *input.Input, err error) error {
	for _, note := range slices.Backward(in.Describe()) {
		if note.Warning && err != nil {
			err = fmt.Errorf("%s. As it is read now, %w", note.Message.Error(), err)
		}
	}
	return errs.Refuse(err)
}

// open opens the files, and describes the table if it exists.
func (s *settings) open(ctx context.Context, objects []location.Object, db *sqldb.DB) (in *input.Input, existing *sqldb.Table, err error) {
	if existing, err = s.table.Describe(ctx, db); err != nil {
		return nil, nil, err
	}
	in, err = input.OpenObjects(ctx, s.input, objects, nil)
	return in, existing, errs.Refuse(err)
}

// A Preview is what a load would do.
type Preview struct {
	// Detected says how the input is read.
	Detected []string `json:"detected"`
	Table    string   `json:"table"`
	// DDL creates the table or adds columns to it. It is empty if the table stays as it is.
	DDL     string       `json:"ddl"`
	Columns []row.Column `json:"columns"`
	// Rows are the first ones, with nil for NULL.
	Rows [][]*string `json:"rows"`
	// Problems are the bad records among them.
	Problems []string `json:"problems"`
}

// DryRun plans a load and writes nothing.
func DryRun(ctx context.Context, values pipeline.Values, target Target) (*Preview, error) {
	s, err := settingsOf(values)
	if err != nil {
		return nil, err
	}
	objects, err := location.List(ctx, s.input.Path)
	if err != nil {
		return nil, errs.Refuse(err)
	}
	in, existing, err := s.open(ctx, objects, target.DB)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	rows, readErr := s.pipeline.Preview(ctx, file.SchemaOf(in), existing)
	if rows == nil {
		return nil, refuse(in, readErr)
	}
	v := &Preview{
		Table: s.table.Name, Columns: rows.Columns,
		Rows: [][]*string{}, Problems: append([]string{}, rows.Problems...),
	}
	notes := append(in.Describe(), rows.Notes...)
	if existing == nil && target.DB != nil {
		err = target.DB.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			more, err := table.NotesOnNewTable(ctx, tx, s.table.Name)
			notes = append(notes, more...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, note := range notes {
		v.Detected = append(v.Detected, note.String())
	}
	for _, line := range rows.Rows {
		v.Rows = append(v.Rows, valuesOf(line))
	}
	if existing == nil {
		v.DDL, err = table.CreateStatement(target.Dialect, s.table.Name, rows.Columns, s.table.Key)
	} else {
		var statements []string
		statements, err = table.AddStatements(target.Dialect, existing, table.MissingColumns(existing, rows.Columns))
		v.DDL = strings.Join(statements, ";\n")
	}
	return v, cmp.Or(err, errs.Refuse(readErr))
}

func valuesOf(line row.Line) (values []*string) {
	for text, valid := range line.Fields() {
		if values = append(values, nil); valid {
			values[len(values)-1] = new(string(text))
		}
	}
	return values
}
