// Package exact checks that every record of an input is accounted for once.
package exact

import (
	"context"
	"fmt"
	"hash/crc32"

	"github.com/tranche/tranche/internal/sqldb"
)

// Record is a line of the input, and a row of a table that has no key.
type Record struct {
	ID   int64  `db:"id"`
	Name string `db:"name"`
}

// Numbered returns the records with ids 1 to n.
func Numbered(n int) []Record {
	records := make([]Record, n)
	for i := range records {
		records[i] = Record{int64(i + 1), fmt.Sprintf("name-%d", i+1)}
	}
	return records
}

// String is the record's line.
func (r Record) String() string { return fmt.Sprintf("%d,%s", r.ID, r.Name) }

// Account is what became of an input.
type Account struct {
	// Rows, Distinct and Checksum describe the table.
	Rows, Distinct int
	Checksum       uint64
	Counters
}

// Counters are the job tables' sums over an instance's executions.
type Counters struct {
	Read     int `db:"total"`
	Written  int `db:"written"`
	Filtered int `db:"filtered"`
	Rejected int `db:"rejected"`
}

// Expect returns the account of a complete job that wrote these records.
func Expect(written []Record, filtered, rejected int) Account {
	a := accountOf(written)
	a.Counters = Counters{len(written) + filtered + rejected, len(written), filtered, rejected}
	return a
}

func accountOf(rows []Record) Account {
	a, seen := Account{Rows: len(rows)}, map[Record]bool{}
	for _, row := range rows {
		seen[row] = true
		a.Checksum += uint64(crc32.ChecksumIEEE([]byte(row.String())))
	}
	a.Distinct = len(seen)
	return a
}

// Take returns the account that a table and an instance's counters give.
func Take(ctx context.Context, target *sqldb.DB, table string, repository *sqldb.DB, instance int64) (Account, error) {
	rows, err := sqldb.View(ctx, target, func(ctx context.Context, tx sqldb.Tx) ([]Record, error) {
		return sqldb.Select[Record](ctx, tx, `SELECT id, name FROM `+sqldb.Quote(table))
	})
	if err != nil {
		return Account{}, err
	}
	a := accountOf(rows)
	a.Counters, err = sqldb.View(ctx, repository, func(ctx context.Context, tx sqldb.Tx) (Counters, error) {
		return sqldb.Get[Counters](ctx, tx, `
			SELECT sum(read_count + read_skip_count) AS total, sum(write_count) AS written, sum(filter_count) AS filtered,
				sum(read_skip_count + process_skip_count + write_skip_count) AS rejected
			FROM batch_step_execution JOIN batch_job_execution USING (job_execution_id) WHERE job_instance_id = $1`, instance)
	})
	return a, err
}
