// Command interest credits a day's interest to every account: a calculation from
// table to table, which no crash may leave out or do twice.
//
//	sqlite3 bank.db < examples/interest/schema.sql
//	go run ./examples/interest run interest day=2026-01-31 --db bank.db
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func main() { cli.Main(job) }

var job = tranche.Job{
	Name:        "interest",
	Description: "Credit a day's interest to every account",
	Params: []tranche.Param{
		// The day identifies the instance, so a second run for it is refused.
		{Name: "day", Type: tranche.Date, Required: true, Help: "the day to pay for"},
	},
	Steps: func(p tranche.Params) ([]tranche.Step, error) {
		day := accrual{p.Time("day")}
		return []tranche.Step{
			tranche.TaskStep{Name: "fix the rate", Run: day.fixRate},
			tranche.ChunkStep[Account, Posting]{
				Name: "credit",
				// A restart reads only the keys that are not done, so the step
				// may change the rows that it reads.
				Reader:  source.Query[Account]{SQL: `SELECT id, balance_cents FROM account WHERE balance_cents > 0`, Key: []string{"id"}},
				Process: day.interest,
				Writer: sink.All[Posting]{ // both, or neither
					sink.Table[Posting]{Name: "posting"},
					sink.SQL[Posting]{Statement: `UPDATE account SET balance_cents = balance_cents + :cents WHERE id = :account_id`, MustAffect: true},
				},
			},
		}, nil
	},
}

// Account is a row of the query.
type Account struct {
	ID      int64 `db:"id"`
	Balance int64 `db:"balance_cents"`
}

// Posting is a row of the table posting, and the arguments of the update.
type Posting struct {
	Account int64     `db:"account_id"`
	Day     time.Time `db:"day"`
	Cents   int64     `db:"cents"`
}

// yearlyRate is in basis points. It is stored with the job instance, so every
// account gets the same rate, even if the table changes before a restart.
const yearlyRate = chunk.Value[int64]("yearly rate")

type accrual struct{ day time.Time }

func (a accrual) fixRate(ctx context.Context, tx *sqlx.Tx) error {
	day := a.day.Format(time.DateOnly)
	var rate int64
	if err := tx.GetContext(ctx, &rate, `SELECT basis_points FROM rate WHERE valid_from <= $1 ORDER BY valid_from DESC LIMIT 1`, day); err != nil {
		return fmt.Errorf("the rate for %s: %w", day, err)
	}
	return yearlyRate.Set(ctx, rate)
}

func (a accrual) interest(ctx context.Context, account Account) (Posting, error) {
	rate, fixed := yearlyRate.Get(ctx)
	if !fixed {
		return Posting{}, errors.New("no earlier step has fixed the rate")
	}
	const divisor = 10_000 * 365
	cents := (account.Balance*rate + divisor/2) / divisor
	if cents == 0 {
		return Posting{}, chunk.ErrFilter
	}
	return Posting{Account: account.ID, Day: a.day, Cents: cents}, nil
}
