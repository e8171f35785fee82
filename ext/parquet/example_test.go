package parquet_test

import (
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/ext/parquet"
	"github.com/tranche/tranche/sink"
)

func Example() {
	type Order struct {
		ID     int64
		Placed time.Time
		Tags   []string
	}
	cli.Main(tranche.Job{Name: "orders", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[Order, Order]{
			Name:   "merge",
			Reader: parquet.Reader[Order]{Path: "lake/orders/*.parquet"},
			Writer: sink.File[Order]{Path: "orders.parquet"},
		}}, nil
	}})
}
