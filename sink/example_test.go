package sink_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/sink"
)

func ExampleHTTP() {
	type Order struct {
		ID    string `json:"id"`
		Cents int    `json:"cents"`
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Print(r.Header.Get("Idempotency-Key"), " ")
		_, _ = io.Copy(os.Stdout, r.Body)
	}))
	defer server.Close()

	writer := sink.HTTP[Order]{URL: server.URL, MaxItems: 1, Key: func(o Order) string { return "order-" + o.ID }}

	// In a job, the workers make this call.
	if err := writer.Write(context.Background(), &chunk.Batch[Order]{Items: []Order{{"a1", 250}, {"a2", 999}}}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// order-a1 {"id":"a1","cents":250}
	// order-a2 {"id":"a2","cents":999}
}
