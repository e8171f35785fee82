package cli_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// A program with one job, which reads a CSV file into a table. Its main function
// would be cli.Main(job).
func ExampleApp_Run() {
	type price struct {
		SKU   string `db:"sku"`
		Cents int64  `db:"cents"`
	}
	job := tranche.Job{
		Name:   "prices",
		Params: []tranche.Param{{Name: "file", Type: tranche.Path, Required: true}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[price, price]{
				Name:   "import",
				Reader: source.CSV[price]{Path: p.String("file")},
				Writer: sink.Table[price]{Name: "prices", Mode: sink.Upsert, Key: []string{"sku"}},
			}}, nil
		},
	}

	folder, err := os.MkdirTemp("", "prices")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	file, db := filepath.Join(folder, "prices.csv"), filepath.Join(folder, "shop.db")
	if err := os.WriteFile(file, []byte("SKU;Cents\nA1;250\nB2;990\nA1;199\n"), 0o600); err != nil {
		fmt.Println(err)
	}

	app, ctx := cli.App{Jobs: []tranche.Job{job}, Stderr: io.Discard}, context.Background()
	app.Run(ctx, []string{"run", "prices", "file=" + file, "--db", db, "--json"})
	app.Run(ctx, []string{"sql", "--csv", "SELECT * FROM prices ORDER BY sku", "--db", db})
	fmt.Println("once more: exit code", app.Run(ctx, []string{"run", "prices", "file=" + file, "--db", db}))
	// Output:
	// {"job":"prices","instance":1,"execution":1,"status":"COMPLETED","read":3,"written":3,"filtered":0,"rejected":0,"error":""}
	// sku,cents
	// A1,199
	// B2,990
	// once more: exit code 6
}
