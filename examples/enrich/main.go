// Command enrich adds coordinates to shops, from an HTTP service that limits how
// often it may be asked.
//
//	TRANCHE_SECRET_TOKEN=... go run ./examples/enrich run enrich \
//		file=examples/enrich/shops.csv service=http://localhost:8000 --rate 10
//
// The --rate flag holds over all workers. When the service refuses all the same,
// the chunk is tried again after the pause that it asks for.
package main

import (
	"context"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func main() { cli.Main(job) }

var job = tranche.Job{
	Name:        "enrich",
	Description: "Add coordinates to a CSV file of shops",
	Params: []tranche.Param{
		{Name: "file", Type: tranche.Path, Required: true, Help: "the CSV file"},
		{Name: "service", Role: tranche.Tuning, Required: true, Help: "the geocoder's URL"},
		{Name: "token", Role: tranche.Secret, Required: true, Help: "the geocoder's token"},
	},
	Steps: steps,
}

// Shop is a line of the file.
type Shop struct {
	ID       int64  `db:"id"`
	Postcode string `db:"postcode"`
}

// LocatedShop is a row of the table.
type LocatedShop struct {
	Shop
	Point
}

func steps(p tranche.Params) ([]tranche.Step, error) {
	var service *geocoder // each worker opens its own, and its chunks share it
	return []tranche.Step{tranche.ChunkStep[Shop, LocatedShop]{
		Name:   "locate",
		Reader: source.CSV[Shop]{Path: p.String("file")},
		Open: func(context.Context) (func(), error) {
			service = newGeocoder(p.String("service"), p.String("token"))
			return service.close, nil
		},
		// A processor runs outside any transaction, so it may take its time.
		Process: func(ctx context.Context, shop Shop) (LocatedShop, error) {
			point, err := service.locate(ctx, shop.Postcode)
			return LocatedShop{shop, point}, err
		},
		Writer:    sink.Table[LocatedShop]{Name: "shop", Mode: sink.Upsert, Key: []string{"id"}},
		ChunkSize: 10,   // a retry asks again for the whole chunk
		SkipLimit: "20", // unknown postcodes; the rejects command lists them
	}}, nil
}
