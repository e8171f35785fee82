package recipes

import (
	"context"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func incremental(s *site) {
	crm, _ := s.newSource()

	s.run("Monday", "whole_schema", at(midChunk, 7), at(finishing, 3))
	s.mirrors(crm, "plans", "customers", "subscriptions")
	s.hasTheSourcesKeys()
	s.run("Monday", "changed_customers")

	// While the job is down, rows change on both sides of where it had got to. They may wait for the next run.
	s.afterKill = func(moment) {
		testbed.Exec(s.t, crm, `UPDATE customers SET city = 'Alta', updated_at = '2025-03-04 23:59:00' WHERE id IN (1, 79)`)
	}
	s.run("Tuesday", "changed_customers", at(midChunk, 5), at(finishing, 1))
	s.afterKill = func(moment) {}
	const theOthers = `SELECT * FROM customers WHERE id NOT IN (1, 79)`
	s.holds(theOthers, s.rows(crm, theOthers))

	s.run("Tuesday", "sync_subscriptions", at(midChunk, 3), at(finishing, 1))
	s.mirrors(crm, "subscriptions")
	tuesdays := s.rows(crm, `SELECT * FROM subscriptions`)

	r, _ := s.run("Wednesday", "changed_customers", workerAtChunk(3))
	s.mirrors(crm, "customers")
	const tied, late, changed, changedWhileDown = 39, 2, 3, 2
	assert.LessOrEqual(s.t, r.Read, tied+late+changed+changedWhileDown, "rows before the overlap were read")

	r, _ = s.run("Thursday", "sync_subscriptions")
	assert.Contains(s.t, r.Error, "would delete 19 of the 38 rows")
	s.holds(`SELECT * FROM subscriptions`, tuesdays)
	s.run("Thursday", "sync_subscriptions", justAfter(finishing, 1))
	s.mirrors(crm, "plans", "customers", "subscriptions")
}

func (s *site) hasTheSourcesKeys() {
	for statement, refusal := range map[string]string{
		`INSERT INTO customers VALUES (1, 'new@example.com', NULL, '2025-03-03')`:         "(?i)unique",
		`INSERT INTO customers VALUES (900, 'customer1@example.com', NULL, '2025-03-03')`: "(?i)unique",
		`INSERT INTO customers VALUES (900, NULL, NULL, '2025-03-03')`:                    "(?i)not.null",
		`INSERT INTO subscriptions VALUES (900, 900, 'basic')`:                            "(?i)foreign key",
		`INSERT INTO subscriptions VALUES (900, 1, 'gold')`:                               "(?i)foreign key",
	} {
		err := s.db.Write(s.t.Context(), func(ctx context.Context, tx sqldb.Tx) error { return tx.Run(ctx, statement) })
		assert.Regexp(s.t, refusal, err, statement)
	}
	s.holds(testbed.Pick(s.db,
		`SELECT indexname FROM pg_indexes WHERE tablename = 'customers' AND indexdef LIKE '%updated_at%'`,
		`SELECT name FROM sqlite_schema WHERE type = 'index' AND tbl_name = 'customers' AND sql LIKE '%updated_at%'`,
	), []string{"customers_updated_at"})
}
