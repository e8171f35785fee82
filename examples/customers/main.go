// Command customers imports a CSV file of customers into a table, and cleans
// each record on the way.
//
//	go run ./examples/customers run customers file=examples/customers/customers.csv
//
// The people in the sample file are generated.
package main

import (
	"context"
	"fmt"
	"net/mail"
	"strings"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func main() { cli.Main(job) }

var job = tranche.Job{
	Name:        "customers",
	Description: "Import a CSV file of customers",
	Params: []tranche.Param{
		{Name: "file", Type: tranche.Path, Required: true, Help: "the CSV file"},
	},
	Steps: func(p tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[Row, Customer]{
			Name:      "import",
			Reader:    source.CSV[Row]{Path: p.String("file"), Trim: true},
			Process:   clean,
			Writer:    sink.Table[Customer]{Name: "customer", Mode: sink.Upsert, Key: []string{"id"}},
			ChunkSize: 50,
		}}, nil
	},
}

// Row is a line of the file. Fields find their columns by name, whatever the
// case and spacing, and other columns are ignored.
type Row struct {
	CustomerID       string
	FirstName        string
	LastName         string
	Company          *string // nil if empty
	Country          string
	Email            string
	SubscriptionDate time.Time
}

// Customer is a row of the table, which is created if it is missing.
type Customer struct {
	ID         string    `db:"id"`
	Name       string    `db:"name"`
	Company    *string   `db:"company"`
	Country    string    `db:"country"`
	Email      string    `db:"email"`
	Subscribed time.Time `db:"subscribed"`
}

// clean runs on the workers. It leaves out a customer with no email address,
// and rejects one whose address is wrong.
func clean(_ context.Context, row Row) (Customer, error) {
	if row.Email == "" {
		return Customer{}, chunk.ErrFilter
	}
	email, err := mail.ParseAddress(row.Email)
	if err != nil {
		return Customer{}, chunk.Reject(fmt.Errorf("email %q: %w", row.Email, err))
	}
	return Customer{
		ID:         row.CustomerID,
		Name:       strings.TrimSpace(row.FirstName + " " + row.LastName),
		Company:    row.Company,
		Country:    row.Country,
		Email:      strings.ToLower(email.Address),
		Subscribed: row.SubscriptionDate,
	}, nil
}
