// Command settlement takes in a bank's fixed-width settlement file. It stages
// the payments, checks them against the totals in the file's trailer, and only
// then publishes them, all at once.
//
//	go run ./examples/settlement run settlement file=examples/settlement/settlement.txt
//
// The payments in the sample file are generated.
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
	Name:        "settlement",
	Description: "Stage, check and publish a settlement file",
	Params: []tranche.Param{
		{Name: "file", Type: tranche.Path, Required: true, Help: "the bank's file"},
	},
	Steps: func(p tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{
			tranche.TaskStep{Name: "create tables", Run: createTables},
			tranche.ChunkStep[Line, Staged]{
				Name:    "stage",
				Reader:  source.Fixed[Line]{Path: p.String("file")},
				Process: stage,
				Writer:  sink.Table[Staged]{Name: "settlement_stage"},
			},
			tranche.TaskStep{Name: "check totals", Run: checkTotals},
			tranche.TaskStep{Name: "publish", Run: publish},
		}, nil
	},
}

// Line is a line of the file. Its first letter says which field is set.
type Line struct {
	Header  *struct{} `fixed:"prefix=H"`
	Payment *Payment  `fixed:"prefix=D"`
	Trailer *Totals   `fixed:"prefix=T"`
}

// Payment is a detail line.
type Payment struct {
	Reference string    `fixed:"2-11"`
	Account   string    `fixed:"12-21"`
	Cents     int64     `fixed:"22-33"`
	Day       time.Time `fixed:"34-41"`
}

// Totals is what the trailer says of the payments.
type Totals struct {
	Payments int64 `fixed:"2-9"`
	Cents    int64 `fixed:"10-24"`
}

// Staged is a payment or a trailer, waiting to be checked. Chunks commit in any
// order and on any worker, so totals are added up in SQL, not in a variable.
type Staged struct {
	// Instance keeps the rows of different files apart.
	Instance  int64      `db:"instance"`
	Trailer   bool       `db:"trailer"`
	Payments  int64      `db:"payments"`
	Cents     int64      `db:"cents"`
	Reference string     `db:"reference"`
	Account   string     `db:"account"`
	Day       *time.Time `db:"day"`
}

func createTables(ctx context.Context, tx *sqlx.Tx) error {
	_, err := tx.ExecContext(ctx, `
		CREATE TABLE IF NOT EXISTS settlement_stage (
			instance bigint, trailer boolean, payments bigint, cents bigint, reference text, account text, day date);
		CREATE TABLE IF NOT EXISTS payment (
			reference text PRIMARY KEY, account text NOT NULL, cents bigint NOT NULL, day date NOT NULL)`)
	return err
}

func stage(ctx context.Context, line Line) (Staged, error) {
	instance := tranche.Current(ctx).Instance
	switch p, t := line.Payment, line.Trailer; {
	case p != nil:
		return Staged{Instance: instance, Payments: 1, Cents: p.Cents, Reference: p.Reference, Account: p.Account, Day: &p.Day}, nil
	case t != nil:
		return Staged{Instance: instance, Trailer: true, Payments: t.Payments, Cents: t.Cents}, nil
	default:
		return Staged{}, chunk.ErrFilter
	}
}

func checkTotals(ctx context.Context, tx *sqlx.Tx) error {
	const sum = `
		SELECT count(*) AS lines, coalesce(sum(payments), 0) AS payments, coalesce(sum(cents), 0) AS cents
		FROM settlement_stage WHERE instance = $1 AND trailer = $2`
	var stated, found struct {
		Lines int64
		Totals
	}
	run := tranche.Current(ctx)
	if err := errors.Join(tx.GetContext(ctx, &stated, sum, run.Instance, true), tx.GetContext(ctx, &found, sum, run.Instance, false)); err != nil {
		return err
	}
	// A restart does not stage the file again, so a new copy needs a new instance.
	// The bad copy's rows stay in the staging table, for someone to look at.
	advice := fmt.Sprintf("nothing is published; run 'abandon %d', and then this command on a good copy", run.ID)
	if stated.Lines != 1 {
		return fmt.Errorf("the file has %d trailers, not one; %s", stated.Lines, advice)
	}
	if stated.Totals != found.Totals {
		return fmt.Errorf("the trailer states %d payments of %d cents, but the file has %d of %d; %s",
			stated.Payments, stated.Cents, found.Payments, found.Cents, advice)
	}
	return nil
}

// publish commits together with the note that it is done, so it happens once.
func publish(ctx context.Context, tx *sqlx.Tx) error {
	instance := tranche.Current(ctx).Instance
	_, err := tx.ExecContext(ctx, `
		INSERT INTO payment (reference, account, cents, day)
		SELECT reference, account, cents, day FROM settlement_stage WHERE instance = $1 AND NOT trailer`, instance)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `DELETE FROM settlement_stage WHERE instance = $1`, instance)
	return err
}
