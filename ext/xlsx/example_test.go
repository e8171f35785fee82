package xlsx_test

import (
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/ext/xlsx"
	"github.com/tranche/tranche/sink"
)

func Example() {
	type Order struct {
		ID      int
		Placed  time.Time
		Comment *string
	}
	cli.Main(tranche.Job{
		Name: "orders",
		Steps: func(tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[Order, Order]{
				Name:   "tidy",
				Reader: xlsx.Reader[Order]{Path: "report.xlsx", Sheet: "Orders", Null: []string{"#N/A"}},
				Writer: sink.File[Order]{Path: "orders.xlsx", Sheet: "Orders"},
			}}, nil
		},
	})
}
