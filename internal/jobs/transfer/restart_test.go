package transfer_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

const downwards = "SELECT * FROM src ORDER BY id DESC"

func TestAnExportWithNoKeyKeepsItsOrderAndStartsOver(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1000, 1)
		args := words("export --out", filepath.Join(s.folder, "a.csv"), "--query", downwards)
		s.interrupt(args...)
		s.add(1001, 1001, 1)
		assert.Equal(s, 1001, s.written(args...))
		want := s.rows("src")
		slices.Reverse(want)
		assert.Equal(s, want, s.exported("a.csv"))
	})
}

func TestACopyWithNoKeyStartsOverWhereThatRepeatsNoRow(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 500, 1)
		for i, mode := range []string{"--atomic", "--mode truncate", "--mode upsert", "--mode sync"} {
			args := words("copy --table dst "+mode, "--query", downwards)
			s.interrupt(args...)
			s.add(501+i, 501+i, 1)
			assert.Equal(s, 501+i, s.written(args...), mode)
			s.requireCopied()
		}
	})
}

func TestAnAppendWithNoKeyIsRefusedOnceItWouldRepeatRows(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 500, 1)
		s.exec(`CREATE TABLE heap AS SELECT * FROM src; CREATE TABLE bag (id int, v text, at timestamp)`)
		args := words("copy --from-table heap --table bag")
		stop := s.interrupt(args...)
		assert.Contains(s, stop, "the run cannot go on")
		assert.NotContains(s, stop, "run the same command")
		part := s.rows("bag")
		refusal := s.run(3, args...)
		assert.Contains(s, refusal, "starting over would repeat")
		assert.Equal(s, part, s.rows("bag"))
		s.exec(`DELETE FROM bag`)
		s.abandon(refusal)

		allow := s.refuse("UPDATE ON tranche_step", "NEW.state = 'done'")
		s.run(1, args...)
		allow()
		s.run(0, args...) // all were committed, so only the finish is left
		assert.Equal(s, s.rows("src"), s.rows("bag"))
	})
}

func TestASnapshotLastsForOneExecution(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 500, 1)
		args := words("copy --from-table src --table dst --mode truncate --snapshot")
		s.interrupt(args...)
		assert.Contains(s, s.run(0, args...), "the snapshots differ")
		s.requireCopied()

		export := words("export --from-table src --snapshot --out", filepath.Join(s.folder, "a.csv"))
		s.interrupt(append(args, "--atomic")...)
		s.interrupt(export...)
		s.exec(`UPDATE src SET v = 'second'`)
		s.run(0, append(args, "--atomic")...)
		s.requireCopied()
		s.run(0, export...)
		assert.Equal(s, s.rows("src"), s.exported("a.csv"))
	})
}

func TestASnapshotHidesWhatTheCopyItselfChanges(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 100, 1)
		// --before runs after the first page has been read, and before the second.
		s.exec(`CREATE VIEW indirect AS SELECT * FROM src`)
		s.run(0, words("copy --from-table indirect --order-key id --table dst --snapshot --before", "UPDATE src SET v = 'second'")...)
		assert.Equal(s, []string{"first"}, testbed.Query[string](s, s.db, `SELECT DISTINCT v FROM dst`))
	})
}

func TestBeforeMayNotChangeTheSource(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 2, 1)
		for _, before := range []string{"update /* all */ SRC set v = 'x'", `SELECT 1; DELETE FROM ` + testbed.Pick(s.db, "public", "main") + `."src"`} {
			assert.Contains(s, s.run(3, words("copy --from-table src --table dst --before", before)...), "already reading")
		}
		assert.Contains(s, s.run(3, words("copy --table dst --before", "INSERT INTO src (id) VALUES (3)", "--query", downwards)...), "already reading")
		s.run(0, words("copy --from-table src --table dst --before", "DELETE FROM dst WHERE id IN (SELECT id FROM src) OR v = 'no UPDATE src here'")...)
		s.requireCopied()
	})
}

func TestAnAppendWithNoKeyThatFailsPromisesNoRestart(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 20, 1)
		allow := s.refuse("INSERT ON dst", "NEW.id = 1")
		args := words("copy --table dst --chunk-size 5 --window 1 --query", downwards)
		failure := s.run(1, args...)
		assert.NotContains(s, failure, "run the same command")
		allow()
		s.exec(`DELETE FROM dst`)
		s.abandon(failure)
		s.run(0, append(args, "--atomic")...)
		s.requireCopied()
	})
}
