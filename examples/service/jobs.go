package main

import (
	"context"
	"errors"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

var jobs = []tranche.Job{{
	Name: "people",
	Params: []tranche.Param{
		{Name: "batch", Required: true},
		{Name: "rows", Type: tranche.Int, Role: tranche.Shaping, Default: "1000"},
	},
	Steps: func(p tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[source.FakeRow, Person]{
			Name:      "import",
			Reader:    source.Fake{Rows: p.Int("rows")},
			Process:   admit,
			Writer:    sink.Table[Person]{Name: "person"},
			SkipLimit: "5%",
		}}, nil
	},
}}

// Person is a row of the table person.
type Person struct {
	Batch string `db:"batch"`
	ID    int64  `db:"id"`
	Name  string `db:"name"`
}

func admit(ctx context.Context, row source.FakeRow) (Person, error) {
	if row.ID%100 == 0 {
		return Person{}, chunk.Reject(errors.New("held back for an audit"))
	}
	return Person{Batch: tranche.Current(ctx).Params.String("batch"), ID: row.ID, Name: row.Name}, nil
}
