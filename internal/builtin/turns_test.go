package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUpsertWaitsForItsTurnOnlySoLong(t *testing.T) {
	r := onPostgres(t)
	r.exec(`ALTER TABLE t ADD PRIMARY KEY (n)`)
	gate := r.gateAt(1)
	first := r.start("load", r.file("a.csv", numbers(1, 1)), "--table", "t", "--mode", "upsert")
	gate.awaitArrival()
	second := []string{r.file("b.csv", numbers(2, 2)), "--mode", "upsert"}
	assert.Contains(t, r.load(3, append(second, "--stall-timeout", "2s")...), "run the same command when that has ended")
	gate.open()
	first.exits(0)
	r.load(0, second...)
	r.holds(1, 2)
}
