package https_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/tranche/tranche/chunk"
	_ "github.com/tranche/tranche/ext/https"
	"github.com/tranche/tranche/source"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "code,rate\nEUR,1.08\n") }))
	defer server.Close()

	type Rate struct {
		Code string
		Rate float64
	}
	reader := source.CSV[Rate]{Path: server.URL + "/rates.csv?day=2026-01-31"}

	// As a step's Reader it is called by the manager.
	err := reader.Read(context.Background(), &chunk.Feed[Rate]{
		Header: func(chunk.Header) error { return nil },
		Raw:    func(record chunk.Record) error { _, err := fmt.Printf("%s\n", record.Bytes); return err },
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output: EUR,1.08
}
