// Command orders turns a file of orders, each of several lines, into a text report
// with totals.
//
//	go run ./examples/orders run orders file=examples/orders/orders.txt report=report.txt
//
// The orders in the sample file are made up.
package main

import (
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func main() { cli.Main(job) }

var job = tranche.Job{
	Name:        "orders",
	Description: "Turn a file of orders into a report",
	Params: []tranche.Param{
		{Name: "file", Type: tranche.Path, Required: true, Help: "the orders"},
		{Name: "report", Type: tranche.Path, Required: true, Help: "the file to write"},
	},
	Steps: func(p tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[Order, Order]{
			Name: "report",
			Reader: source.Lines[Order]{
				Path:   p.String("file"),
				Skip:   func(line string) bool { return strings.HasPrefix(line, "#") },
				Begins: func(line string) bool { return strings.HasPrefix(line, "ORDER;") },
				Ends:   func(line string) bool { return strings.HasPrefix(line, "END;") },
				Parse:  parseOrder,
			},
			Writer: sink.Text[Order]{
				Path:   p.String("report"),
				Header: header,
				Render: render,
				Sums:   func(o Order) map[string]int64 { return map[string]int64{"cents": o.Cents()} },
				Footer: footer,
			},
		}}, nil
	},
}
