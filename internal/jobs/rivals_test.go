package jobs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAnOvertakenLoadIsNotRestarted(t *testing.T) {
	for _, c := range []struct {
		monday, tuesday string
		atomic          bool
		bad             int
		overtaken       bool
	}{
		{"truncate", "truncate", true, 25, true},
		{"truncate", "truncate", false, 1, true},
		{"truncate", "append", false, 25, true},
		{"upsert", "upsert", false, 25, true},
		{"upsert", "upsert", false, 1, true},
		{"append", "truncate", true, 25, true},
		{"append", "upsert", false, 25, false},
		{"append", "append", false, 25, false},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) {
				r.exec(`DROP TABLE t; CREATE TABLE t (n bigint PRIMARY KEY)`)
				r.load(1, r.file("monday.csv", numbers(1, 30, c.bad)), "--mode", c.monday, fmt.Sprint("--atomic=", c.atomic), "--chunk-size", "10", "--window", "1")
				r.load(0, r.file("tuesday.csv", numbers(31, 40)), "--mode", c.tuesday)
				r.file("monday.csv", numbers(1, 30))
				rows, status := r.rows(), r.exits(0, "status", "1")
				if !c.overtaken {
					assert.Contains(t, status, "tranche restart 1")
					r.exits(0, "restart", "1")
					r.holds(1, 40)
					return
				}
				assert.Contains(t, status, "tranche abandon 1")
				assert.NotContains(t, status, "tranche restart")
				assert.Contains(t, r.exits(0, "restart", "--all"), "leaving execution 1 to an operator")
				refusal := r.exits(3, "restart", "1")
				assert.Contains(t, refusal, "table t since this instance began, in execution 2")
				r.follow(refusal, "abandon")
				assert.Equal(t, rows, r.rows())
			})
		})
	}
}

func TestALoadThatNeverBeganIsOvertakenToo(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		monday := r.file("monday.csv", numbers(1, 10))
		r.load(3, monday, "--mode", "upsert") // the table has no key
		r.exec(`CREATE UNIQUE INDEX t_key ON t (n)`)
		r.load(0, r.file("tuesday.csv", numbers(11, 20)), "--mode", "truncate")
		assert.NotContains(t, r.exits(0, "status", "1"), "tranche restart")
		r.exits(3, "restart", "1", "key=n")
		r.holds(11, 20)

		r.load(0, monday, "--mode", "upsert", "--key", "n") // asked for anew
		r.holds(1, 20)
	})
}

func TestATruncateHasItsTableToItself(t *testing.T) {
	for _, modes := range [][2]string{{"truncate", "truncate"}, {"truncate", "append"}, {"append", "truncate"}} {
		t.Run(fmt.Sprint(modes), func(t *testing.T) {
			r := onPostgres(t)
			gate := r.gateAt(25)
			first := r.start("load", r.file("a.csv", numbers(1, 30)), "--table", "t", "--mode", modes[0], "--chunk-size", "10")
			gate.awaitArrival()
			second := []string{r.file("b.csv", numbers(31, 40)), "--mode", modes[1]}
			assert.Contains(t, r.load(3, second...), "execution 1 is writing to table t in mode "+modes[0])
			gate.open()
			first.exits(0)
			r.holds(1, 30)

			r.load(0, second...)
			r.holds(map[string]int{"append": 1, "truncate": 31}[modes[1]], 40)
		})
	}
}

func TestUpsertsTakeTurns(t *testing.T) {
	r := onPostgres(t)
	r.exec(`DROP TABLE t; CREATE TABLE t (n integer PRIMARY KEY, day text)`)
	gate := r.gateAt(2)
	first := r.start("load", r.file("a.csv", "n,day\n2,mon\n1,mon\n"), "--table", "t", "--mode", "upsert", "--chunk-size", "1", "--window", "1")
	gate.awaitArrival()
	second := r.start("load", r.file("b.csv", "n,day\n1,tue\n"), "--table", "t", "--mode", "upsert")
	second.says("in mode upsert; waiting")
	gate.open()
	first.exits(0)
	second.exits(0)
	assert.Equal(t, []string{"tue", "mon"}, testbed.Query[string](t, r.db, `SELECT day FROM t ORDER BY n`))
}

func TestATruncateShutsOutTheChunksOfADeadManager(t *testing.T) {
	r := onPostgres(t)
	gate := r.gateAt(25)
	// Its manager lives on, but in the ledger it looks dead.
	first := r.start("load", r.file("a.csv", numbers(1, 30)), "--table", "t", "--chunk-size", "10", "--lease", "1h")
	gate.awaitArrival()
	r.exec(`
		CREATE FUNCTION expire() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.lease_until = 0; RETURN NEW; END $$;
		CREATE TRIGGER expire BEFORE UPDATE ON tranche_writer FOR EACH ROW WHEN (NEW.mode = 'append') EXECUTE FUNCTION expire();
		UPDATE tranche_writer SET lease_until = 0`)

	truncate := []string{r.file("b.csv", numbers(31, 40)), "--mode", "truncate"}
	r.load(3, truncate...) // the repository shows it alive, as it would an older release's

	r.flags = []string{"--db", testbed.SQLite(t), "--target", r.flags[1]}
	r.load(0, truncate...)
	gate.open()
	assert.Equal(t, 1, enginetest.Receive(t, first.code), first)
	r.holds(31, 40)
}

func TestARestartThatHasWaitedForALaterLoadIsOvertakenByIt(t *testing.T) {
	r := onPostgres(t)
	r.exec(`DROP TABLE t; CREATE TABLE t (n integer PRIMARY KEY, day text)`)
	r.load(1, r.file("monday.csv", "n,day\nbad,mon\n"), "--mode", "upsert")
	r.file("monday.csv", "n,day\n1,mon\n")
	gate := r.gateAt(1)
	tuesday := r.start("load", r.file("tuesday.csv", "n,day\n1,tue\n"), "--table", "t", "--mode", "upsert", "--atomic")
	gate.awaitArrival()
	monday := r.start("restart", "1")
	enginetest.Await(t, "the restart waits", func() bool {
		return strings.Contains(monday.String(), "waiting") || testbed.Get[bool](t, r.db, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation')`)
	})
	gate.open()
	tuesday.exits(0)
	monday.exits(3)
	assert.Equal(t, "tue", testbed.Get[string](t, r.db, `SELECT day FROM t`))
}

func TestALoadThatHasWrittenNothingOvertakesNone(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`DROP TABLE t; CREATE TABLE t (n bigint PRIMARY KEY)`)
		r.load(1, r.file("monday.csv", numbers(1, 30, 25)), "--mode", "upsert", "--chunk-size", "10")
		r.load(1, r.file("tuesday.csv", numbers(31, 40, 31)))
		r.load(0, r.file("monday.csv", numbers(1, 30)), "--mode", "upsert")
		r.holds(1, 30)
	})
}
