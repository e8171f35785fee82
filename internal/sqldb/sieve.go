package sqldb

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// A Sifter is a [Loader] that can write the good records of a batch and name all the bad
// ones, in a number of round trips that does not depend on how many those are.
type Sifter interface {
	// CanSift reports whether the plan allows it.
	CanSift() bool
	// Sift is [Loader.Write] for a batch with one line for each record. After an error,
	// which may only mean that the case is an unusual one, the caller must roll back, and
	// write in the ordinary way.
	Sift(ctx context.Context, batch Batch, sieve *Sieve) error
}

// A Sieve takes the records that a [Sifter] leaves out.
type Sieve struct {
	// Limit is how many records may be refused. If more are, the batch is not all written,
	// and only the first Limit+1 of Refused are sure to be the first that are bad.
	Limit int64
	// Deferred asks for deferred constraints to be checked too.
	Deferred bool
	// Refused is in no order.
	Refused []Refused
	// Screen is what the Sifter has left in the step's last Sieve.
	Screen Screen
}

// A Screen picks out the records that break the constraints which have been refusing a
// step's. It is only a guess, so it may be out of date. It is shared, and never changed.
type Screen struct {
	Constraints []string
	// Conditions are the SQL for each of those being broken, in terms of Columns.
	Conditions, Columns []string
}

// SieveOf returns the sieve that the owner of a transaction offers, or nil.
func SieveOf(public *sqlx.Tx) *Sieve {
	if tx, err := TxOf(public); err == nil {
		return tx.Hints.Sieve
	}
	return nil
}

// Refused is a record that the database would not take.
type Refused struct {
	Position int64
	Err      error
}
