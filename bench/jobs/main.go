// Jobs holds the Go jobs that the benchmark measures, written as a user would.
package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func main() {
	cli.Main(
		customersJob("typed", clean, sink.Table[customer]{Name: "customers"}),
		customersJob("discard", nil, discard[customer]{}),
		unparsedJob(),
		slowJob("slow"),
		slowJob("slow2"),
	)
}

type customer struct {
	Index            int64     `db:"index"`
	CustomerID       string    `db:"customer_id"`
	FirstName        string    `db:"first_name"`
	LastName         string    `db:"last_name"`
	Company          string    `db:"company"`
	City             string    `db:"city"`
	Country          string    `db:"country"`
	Phone1           string    `db:"phone_1"`
	Phone2           string    `db:"phone_2"`
	Email            string    `db:"email"`
	SubscriptionDate time.Time `db:"subscription_date"`
	Website          string    `db:"website"`
}

func customersJob(name string, process func(context.Context, customer) (customer, error), writer chunk.Writer[customer]) tranche.Job {
	return tranche.Job{
		Name:   name,
		Params: []tranche.Param{{Name: "file", Type: tranche.Path, Required: true}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[customer, customer]{
				Name:    "import",
				Reader:  source.CSV[customer]{Path: p.String("file")},
				Process: process,
				Writer:  writer,
			}}, nil
		},
	}
}

// clean finds nothing to change in the generated data, so the table's checksum
// is the input's.
func clean(_ context.Context, c customer) (customer, error) {
	c.FirstName, c.LastName = strings.TrimSpace(c.FirstName), strings.TrimSpace(c.LastName)
	c.Email = strings.ToLower(strings.TrimSpace(c.Email))
	if !strings.Contains(c.Email, "@") {
		return c, chunk.Reject(errors.New("the email address has no @"))
	}
	return c, nil
}

// discard is not External, so the ledger's transactions are part of its cost.
type discard[T any] struct{}

func (discard[T]) Write(context.Context, *chunk.Batch[T]) error { return nil }

func unparsedJob() tranche.Job {
	return tranche.Job{
		Name:   "unparsed",
		Params: []tranche.Param{{Name: "file", Type: tranche.Path, Required: true}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[[]byte, []byte]{Name: "pass", Reader: lines(p.String("file")), Writer: discard[[]byte]{}}}, nil
		},
	}
}

// lines reads a file's lines after the first, and makes nothing of them.
type lines string

func (path lines) Read(_ context.Context, feed *chunk.Feed[[]byte]) error {
	file, err := os.Open(string(path))
	if err != nil {
		return err
	}
	defer file.Close()
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 256<<10), 256<<10)
	scanner.Scan()
	for line := int64(2); scanner.Scan(); line++ {
		if err := feed.Raw(chunk.Record{Bytes: scanner.Bytes(), Line: line}); err != nil {
			return err
		}
	}
	return scanner.Err()
}

func (lines) Decode(context.Context, chunk.Header) (func([]byte) ([]byte, error), error) {
	return func(raw []byte) ([]byte, error) { return raw, nil }, nil
}

// A visit records who processed an item, and when.
type visit struct {
	Job    string `db:"job"`
	Item   int64  `db:"item"`
	Worker int    `db:"worker"`
	Micros int64  `db:"micros"`
}

func slowJob(name string) tranche.Job {
	worker := os.Getpid()
	return tranche.Job{
		Name:   name,
		Params: []tranche.Param{{Name: "items", Type: tranche.Int, Required: true}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[int64, visit]{
				Name:   "wait",
				Reader: countTo(p.Int("items")),
				Process: func(_ context.Context, item int64) (visit, error) {
					time.Sleep(time.Millisecond)
					return visit{Job: name, Item: item, Worker: worker, Micros: time.Now().UnixMicro()}, nil
				},
				Writer: sink.Table[visit]{Name: "visits"},
			}}, nil
		},
	}
}

type countTo int64

func (last countTo) Read(_ context.Context, feed *chunk.Feed[int64]) error {
	for i := range int64(last) {
		if err := feed.Item(i + 1); err != nil {
			return err
		}
	}
	return nil
}
