package source_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/source"
)

type ticket struct{ ID, Title string }

func getTickets(ctx context.Context, address string) ([]ticket, string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, "", chunk.Retry(err)
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusGone:
		return nil, "", source.ErrCursorExpired
	case code == http.StatusTooManyRequests, code >= 500:
		return nil, "", chunk.Retry(errors.New(response.Status))
	case code != http.StatusOK:
		return nil, "", errors.New(response.Status)
	}
	var page struct {
		Tickets []ticket
		Next    string
	}
	err = json.NewDecoder(response.Body).Decode(&page)
	return page.Tickets, page.Next, chunk.Retry(err) // nil stays nil
}

func ExamplePages() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"":   `{"tickets": [{"id": "T1", "title": "No sound"}, {"id": "T2", "title": "No picture"}], "next": "T2"}`,
			"T2": `{"tickets": [{"id": "T3", "title": "No power"}]}`,
		}[r.FormValue("after")])
	}))
	defer service.Close()

	reader := source.Pages[ticket]{
		Fetch: func(ctx context.Context, cursor string) (tickets []ticket, next string, err error) {
			return getTickets(ctx, service.URL+"/tickets?after="+url.QueryEscape(cursor))
		},
		ID: func(t ticket) string { return t.ID },
	}

	// In a job, this is a ChunkStep's Reader.
	fmt.Println(reader.Read(context.Background(), &chunk.Feed[ticket]{Item: func(t ticket) error {
		fmt.Println(t.ID, t.Title)
		return nil
	}}))
	// Output:
	// T1 No sound
	// T2 No picture
	// T3 No power
	// <nil>
}
