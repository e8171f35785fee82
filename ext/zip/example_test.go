package zip_test

import (
	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	_ "github.com/tranche/tranche/ext/zip"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func Example() {
	type Order struct{ ID, Cents int }
	cli.Main(tranche.Job{
		Name: "orders",
		Steps: func(tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[Order, Order]{
				Name:   "import",
				Reader: source.CSV[Order]{Path: "delivery.zip/orders-*.csv"},
				Writer: sink.Table[Order]{Name: "orders"},
			}}, nil
		},
	})
}
