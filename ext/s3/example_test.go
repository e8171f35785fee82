package s3_test

import (
	"fmt"

	"github.com/tranche/tranche"
	_ "github.com/tranche/tranche/ext/s3"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func Example() {
	type Order struct {
		ID    int64
		Total float64
	}
	step := tranche.ChunkStep[Order, Order]{
		Name:   "merge",
		Reader: source.CSV[Order]{Path: "s3://shop/orders/2026-*/*.csv.gz"},
		Writer: sink.File[Order]{Path: "s3://shop/merged/2026.jsonl.zst"},
	}
	fmt.Println(step.Name)
	// Output: merge
}
