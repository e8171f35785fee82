package transfer_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

const copySince = "copy --from-table src --table dst --mode upsert --since-column at"

func TestSinceTakesTiesAndWhatIsWithinTheOverlap(t *testing.T) {
	t.Parallel()
	// The values are: just out of the overlap, just in it, the cursor, a tie with it, and a later one.
	for name, c := range map[string]struct {
		create          func(testing.TB) string
		kind, overlap   string
		values          [5]string
		connectionExtra string
	}{
		"instants": {testbed.Postgres, "timestamptz", "5m", [5]string{
			"'2020-01-02 11:55:00.000001Z'", "'2020-01-02 11:55:00.000002Z'", "'2020-01-02 12:00:00.000002Z'", "'2020-01-02 13:00:00.000002+01'", "'2020-01-02 12:00:00.000003Z'",
		}, "?timezone=Asia/Kolkata"},
		"dates":          {testbed.Postgres, "date", "5m", [5]string{"'2020-01-01'", "'2020-01-02'", "'2020-01-03'", "'2020-01-03'", "'2020-01-04'"}, ""},
		"small integers": {testbed.Postgres, "smallint", "2", [5]string{"7", "8", "10", "10", "11"}, ""},
		"text in several forms": {testbed.SQLite, "text", "5m", [5]string{
			"'2020-01-02T11:54:59Z'", "'2020-01-02 10:55-01:00'", "'2020-01-02T12:00:00Z'", "'2020-01-02 12:00:00.000'", "'2020-01-02 12:00:01'",
		}, ""},
		"text dates":         {testbed.SQLite, "date", "5m", [5]string{"'2020-01-01'", "'2020-01-02'", "'2020-01-03'", "'2020-01-03'", "'2020-01-04'"}, ""},
		"seconds since 1970": {testbed.SQLite, "", "300", [5]string{"699", "700", "1000", "1000", "1001"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := c.create(t), testbed.SQLite(t)
			source := open(t, from, `CREATE TABLE src (id int PRIMARY KEY, at `+c.kind+`)`)
			insert := func(ids ...int) {
				for _, id := range ids {
					testbed.Exec(t, source, fmt.Sprintf(`INSERT INTO src VALUES (%d, %s)`, id, c.values[id]))
				}
			}
			target := open(t, to, `CREATE TABLE dst (id int PRIMARY KEY, at text)`)
			args := words(copySince, "--from", from+c.connectionExtra, "--overlap", c.overlap)
			assert.Zero(t, succeed(t, to, args...).Read)
			insert(2)
			assert.Equal(t, 1, succeed(t, to, args...).Read)
			insert(0, 1, 3, 4)
			assert.Equal(t, 4, succeed(t, to, args...).Read)
			assert.Equal(t, []int{1, 2, 3, 4}, testbed.Query[int](t, target, `SELECT id FROM dst ORDER BY id`))
			assert.Equal(t, 1, succeed(t, to, args[:len(args)-2]...).Read)
		})
	}
}

func TestSinceMissesNoChangeAroundAnInterruption(t *testing.T) {
	eachSite(t, func(s site) {
		s.exec(`DROP TABLE dst`)
		s.add(1, 1000, 1)
		args := words(copySince, "--key", "id")
		s.run(0, args...)
		s.exec(`UPDATE src SET v = 'second', at = '2020-01-02 12:00:00' WHERE id > 1; UPDATE src SET at = '2019-01-01 00:00:00' WHERE id = 1`)
		s.interrupt(args...)
		// One is committed and one is not. A bound that moved with the restart would pass over the first.
		s.exec(`UPDATE src SET v = 'third', at = '2020-01-03 12:00:00' WHERE id = 2; UPDATE src SET v = 'third', at = '2020-01-04 12:00:00' WHERE id = 1000`)
		assert.Equal(s, 998, s.written(args...))
		s.run(0, args...)
		s.requireCopied()
		assert.Equal(s, 1, s.written(args...))
	})
}

func TestTheCursorMovesOnlyWithTheFinish(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 2, 1)
		s.add(3, 3, 2)
		s.exec(`INSERT INTO dst (id, v) VALUES (3, 'old')`)
		s.run(1, words(copySince, "--atomic", "--check", "SELECT 1")...)
		s.run(0, "abandon", "1")
		assert.Equal(s, 3, s.written(words(copySince, "--atomic")...))
		assert.Equal(s, 1, s.written(words(copySince)...))
		s.requireCopied()
	})
}

func TestATableThatLostItsRowsLosesItsCursor(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 2, 1)
		s.add(3, 3, 2)
		s.run(0, words(copySince)...)
		refill := words("copy --table dst --query", "SELECT * FROM src WHERE id = 1")
		losses := map[string]func(){
			"a truncating job":       func() { s.run(0, append(refill, "--mode", "truncate", "--atomic")...) },
			"emptied":                func() { s.exec(`DELETE FROM dst`) },
			"emptied, and then used": func() { s.exec(`DELETE FROM dst`); s.run(0, refill...) },
		}
		if testbed.IsPostgres(s.db) {
			losses["truncated and filled by hand"] = func() { s.exec(`TRUNCATE dst; INSERT INTO dst SELECT * FROM src WHERE id = 1`) }
		}
		for name, lose := range losses {
			lose()
			assert.Equal(s, 3, s.written(words(copySince)...), name)
		}
		assert.Equal(s, 1, s.written(words(copySince)...))
	})
}

func TestAStagedIncrementIsNotPublishedToAnEmptiedTable(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1, 1)
		s.add(2, 2, 2)
		s.run(0, words(copySince)...)
		s.add(3, 1000, 3)
		s.interrupt(words(copySince, "--atomic")...)
		s.exec(`DELETE FROM dst`)
		assert.Equal(s, 1000, s.written(words(copySince, "--atomic")...))
		s.requireCopied()
	})
}

func TestAnIncrementDoesNotReplaceATablesRows(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1, 1)
		s.add(2, 2, 2)
		s.run(0, words(copySince)...)
		for _, atomic := range []string{"--atomic=true", "--atomic=false"} {
			assert.Contains(s, s.run(1, words(copySince, atomic, "--before", "DELETE FROM dst")...), "would not fill it")
			s.run(0, words(copySince, atomic)...)
			s.requireCopied()
		}
	})
}

func TestASourceThatHasGoneBackIsCopiedAgain(t *testing.T) {
	eachSite(t, func(s site) {
		args := words(copySince, "--since-column", "id")
		s.add(1, 5, 1)
		s.run(0, args...)
		s.exec(`DELETE FROM src WHERE id > 3; UPDATE src SET v = 'restored'`)
		assert.Contains(s, s.run(0, args...), "may have been restored")
		s.add(4, 6, 1)
		assert.Equal(s, 4, s.written(args...))
		s.requireCopied()

		s.exec(`DELETE FROM src`)
		s.run(0, args...)
		s.add(1, 9, 1)
		s.run(0, args...)
		s.requireCopied()
	})
}

func TestANewColumnIsFilledInTheOldRows(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1, 1)
		s.add(2, 2, 2)
		args := words(copySince, "--add-columns")
		s.run(0, args...)
		s.exec(`ALTER TABLE src ADD a int DEFAULT 1`)
		s.run(0, args...)
		s.exec(`ALTER TABLE src ADD b int DEFAULT 10`)
		s.run(0, words(copySince, "--ignore-extra")...)
		s.exec(`ALTER TABLE dst ADD b int`)
		s.run(0, args...)
		s.exec(`ALTER TABLE dst ADD c int`)
		s.run(0, args...)
		s.exec(`ALTER TABLE src ADD c int DEFAULT 100`)
		s.run(0, args...)
		assert.Equal(s, 222, testbed.Get[int](s, s.db, `SELECT sum(a + b + c) FROM dst`))
		assert.Equal(s, 1, s.written(args...))
	})
}

func TestEachSourceColumnAndTargetHasItsOwnCursor(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 2, 1)
		s.add(3, 3, 2)
		s.exec(`CREATE TABLE other (id int PRIMARY KEY, v text, at timestamp); INSERT INTO other (id) VALUES (1)`)
		assert.Equal(s, 1, s.written(words(copySince, "--where", "id == 3")...))
		assert.Equal(s, 3, s.written(words(copySince)...))
		assert.Equal(s, 3, s.written(words(copySince, "--since-column", "id")...))
		assert.Equal(s, 3, s.written(words(copySince, "--table", "other")...))
		assert.Equal(s, 1, s.written(words(copySince, "--from-table", "SRC", "--since-column", "AT")...), "the same, spelt otherwise")

		query := words("run copy table=dst mode=upsert since-column=at --again", "query=SELECT * FROM src WHERE v <> :v")
		assert.Equal(s, 3, s.written(append(query, `query-args={"v":{"text":"' OR '"}}`)...))
		assert.Equal(s, 3, s.written(append(query, `query-args={"v":{"text":"x"}}`)...))
		assert.Equal(s, 1, s.written(append(query, `query-args={"v":{"text":"x"},"unused":{"text":"y"}}`)...))
	})
}

func TestARowOfTheFutureHidesNoChange(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1, 1)
		s.exec(`INSERT INTO src VALUES (2, 'typo', '2999-01-01 00:00:00')`)
		assert.Contains(s, s.run(0, words(copySince)...), "in the future")
		s.add(3, 3, 2)
		s.run(0, words(copySince)...)
		s.requireCopied()
	})
}

func TestAnInstantJustAheadOrInfinityHidesNoChange(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t)
	s := site{T: t, url: url, db: open(t, url, `CREATE TABLE src (id int PRIMARY KEY, v text, at timestamptz);
		INSERT INTO src VALUES (1, 'past', '2020-01-01'), (2, 'ahead', now() + '10 min'), (3, 'never', 'infinity')`)}
	assert.Contains(t, s.run(0, words(copySince, "--key", "id")...), "up to infinity; the cursor stays at 20")
	s.exec(`INSERT INTO src VALUES (4, 'now', now())`)
	s.run(0, words(copySince)...)
	s.requireCopied()
}

func TestRejectsAreNotReadAgain(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 2, 1)
		s.add(3, 3, 2)
		s.refuse("INSERT ON dst", "NEW.id = 1")
		assert.Contains(s, s.run(0, words(copySince, "--skip-limit", "1")...), "not read again")
		assert.Equal(s, 1, succeed(s.T, s.url, words(copySince)...).Read)
	})
}

func TestSinceRefusesWhatItCouldMiss(t *testing.T) {
	eachSite(t, func(s site) {
		for want, args := range map[string][]string{
			"needs --mode upsert":       words(copySince, "--mode", "append"),
			"a sync would delete":       words(copySince, "--mode", "sync"),
			"needs --since-column":      words("copy --from-table src --table dst --overlap 5m"),
			"neither a length of time":  words(copySince, "--overlap", "-5m"),
			"unknown flag: --overlap":   words("export --from-table src --out x.csv --since-column at --overlap 5m"),
			"unknown flag: --query-arg": words(copySince, "--query-args", "{}"),
		} {
			assert.Contains(s, s.run(2, args...), want)
		}
		s.add(1, 2, 1)
		assert.Contains(s, s.run(2, words(copySince, "--overlap", "5")...), "give --overlap a unit")
		assert.Contains(s, s.run(2, words(copySince, "--overlap", "5m", "--since-column", "id")...), "as a count")
		assert.Contains(s, s.run(3, words(copySince, "--since-column", "nope")...), "is not among id, v, at")
		assert.Contains(s, s.run(3, words(copySince, "--since-column", "v")...), testbed.Pick(s.db, "is of type text", "must hold only"))
		s.exec(`UPDATE src SET at = NULL WHERE id = 2`)
		assert.Contains(s, s.run(3, words(copySince)...), "is NULL in some rows")
		require.Empty(s, s.rows("dst"))
		s.run(0, words("copy --table dst --mode upsert --since-column at --query", "SELECT id, v, coalesce(at, '2020-01-01 00:00:00') AS at FROM src")...)
		s.requireCopied()
	})
}
