package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tranche/tranche/chunk"
)

// Point is the service's answer.
type Point struct {
	Latitude  float64 `json:"lat" db:"latitude"`
	Longitude float64 `json:"lon" db:"longitude"`
}

// geocoder is a client of GET /postcodes/{postcode}.
type geocoder struct {
	url, token string
	client     *http.Client
}

func newGeocoder(url, token string) *geocoder {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 16}
	return &geocoder{url, token, &http.Client{Transport: transport, Timeout: 5 * time.Second}}
}

func (g *geocoder) close() { g.client.CloseIdleConnections() }

// locate gives each failure its verdict: try again, skip the record, or, with
// none, fail the job.
func (g *geocoder) locate(ctx context.Context, postcode string) (point Point, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.url+"/postcodes/"+url.PathEscape(postcode), nil)
	if err != nil {
		return point, err
	}
	request.Header.Set("Authorization", "Bearer "+g.token)
	response, err := g.client.Do(request)
	if err != nil {
		return point, chunk.Retry(err)
	}
	defer response.Body.Close()

	refusal := fmt.Errorf("postcode %q: the geocoder answers %s", postcode, response.Status)
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		err = json.NewDecoder(response.Body).Decode(&point)
		return point, chunk.Retry(err) // nil stays nil
	case status == http.StatusNotFound:
		return point, chunk.Reject(refusal)
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without it, the usual back-off
		return point, chunk.RetryAfter(time.Duration(seconds)*time.Second, refusal)
	default:
		return point, refusal
	}
}
