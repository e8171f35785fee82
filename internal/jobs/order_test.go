package jobs_test

import (
	"database/sql/driver"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"modernc.org/sqlite"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

const tree = `CREATE TABLE t (n integer PRIMARY KEY, up integer REFERENCES t)`

func (r *rig) create(ddl string) {
	r.t.Helper()
	r.exec(`DROP TABLE t; ` + ddl)
}

// chain is the lines of 1 to n, each the parent of the next.
func chain(n int) []string {
	lines := []string{"1,"}
	for i := 2; i <= n; i++ {
		lines = append(lines, fmt.Sprintf("%d,%d", i, i-1))
	}
	return lines
}

func reversed(lines []string) []string {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}

func shuffled(lines []string) []string {
	lines = slices.Clone(lines)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

func (r *rig) csv(header string, lines ...string) string {
	return r.file("in.csv", header+"\n"+strings.Join(lines, "\n")+"\n")
}

// rejected requires the rejects, as "line: record", and that the counters agree.
func (r *rig) rejected(written int, want ...string) {
	r.t.Helper()
	require.ElementsMatch(r.t, want, testbed.Query[string](r.t, r.db, `SELECT line || ': ' || record_text FROM tranche_rejects`))
	require.Equal(r.t, fmt.Sprint(written+len(want), written, len(want)), testbed.Get[string](r.t, r.db,
		`SELECT sum(read_count + read_skip_count) || ' ' || sum(write_count) || ' ' || sum(read_skip_count + write_skip_count) FROM batch_step_execution`))
	require.Zero(r.t, testbed.Get[int](r.t, r.db, `SELECT count(*) FROM tranche_retained_chunk`))
}

func TestATableThatRefersToItselfLoadsInAnyOrder(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		const n = 300
		cycle := append([]string{fmt.Sprint("1,", n)}, chain(n)[1:]...)
		for i, lines := range [][]string{chain(n), reversed(chain(n)), shuffled(chain(n)), shuffled(cycle)} {
			for j, flags := range [][]string{{"--mode=append"}, {"--mode=upsert"}, {"--mode=truncate"}} {
				if r.create(tree); (i+j)%2 == 1 {
					flags = append(flags, "--atomic")
				}
				r.load(0, append(flags, r.csv("n,up", lines...), "--chunk-size=40", fmt.Sprint("--run-id=", i, "-", j))...)
				r.holds(1, n)
			}
		}
	})
}

// sqliteAttempts counts the calls of attempt(), which one test has in a CHECK.
var sqliteAttempts atomic.Int64

func init() {
	sqlite.MustRegisterDeterministicScalarFunction("attempt", 1, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		return sqliteAttempts.Add(1), nil
	})
}

// A pass for each level would take n statements, or attempt each row n/2 times.
func TestADeepChainTakesFewAttemptsWithOrWithoutAnOrphan(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		const n = 2_000
		attempts := sqliteAttempts.Load
		if testbed.IsPostgres(r.db) {
			r.exec(`CREATE SEQUENCE attempts; CREATE FUNCTION attempt(integer) RETURNS bigint LANGUAGE sql AS $$SELECT nextval('attempts')$$`)
			attempts = func() int64 { return testbed.Get[int64](t, r.db, `SELECT last_value FROM attempts`) }
		}
		r.create(`CREATE TABLE t (n integer PRIMARY KEY CHECK (attempt(n) > 0), up integer REFERENCES t)`)
		if testbed.IsPostgres(r.db) { // SQLite takes a statement for each row anyway
			r.exec(`CREATE SEQUENCE inserts; CREATE FUNCTION count_insert() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM nextval('inserts'); RETURN NULL; END$$;
				CREATE TRIGGER counted BEFORE INSERT ON t FOR EACH STATEMENT EXECUTE FUNCTION count_insert()`)
			const rejected = n / 2 // each is tried once by itself, for the database's reason
			defer func() { require.Less(t, testbed.Get[int](t, r.db, `SELECT last_value FROM inserts`), rejected+n/20) }()
		}
		load := func(written int, args ...string) {
			before := attempts()
			r.load(0, args...)
			r.holds(1, written)
			perRecord := float64(attempts()-before) / n
			require.True(t, perRecord > 0.9 && perRecord < 8, "each record was attempted %.1f times", perRecord)
		}
		lines := reversed(chain(n))
		load(n, r.csv("n,up", lines...))
		lines[n/2-1] = fmt.Sprint(n/2+1, ",-1")
		load(n/2, r.csv("n,up", lines...), "--mode=truncate", "--skip-limit=50%")
	})
}

func TestAnOrphanIsRejectedWithWhatHangsOnIt(t *testing.T) {
	lines := []string{"4,3", "21,20", "3,2", "20,99", "30,31", "31,32", "32,30", "32x,1", "2,1", "1,5", "5,1", "40,41", "41,x", "3,1"}
	for name, flags := range map[string][]string{"plain": nil, "atomic": {"--atomic"}, "truncate": {"--mode=truncate"}} {
		for _, key := range []string{"", "DEFERRABLE INITIALLY DEFERRED"} {
			t.Run(name+" "+key, func(t *testing.T) {
				onEachDatabase(t, func(t *testing.T, r *rig) {
					r.create(`CREATE TABLE t (n integer PRIMARY KEY, up integer REFERENCES t ` + key + `, CHECK (n <> 31))`)
					r.load(0, append(flags, r.csv("n,up", lines...), "--chunk-size=3", "--skip-limit=9")...)
					r.holds(1, 5)
					r.rejected(5, "3: 21,20", "5: 20,99", "6: 30,31", "7: 31,32", "8: 32,30", "9: 32x,1", "13: 40,41", "14: 41,x", "15: 3,1")
					require.Contains(t, testbed.Get[string](t, r.db, `SELECT reason FROM tranche_rejects WHERE line = 5`), `"99"`)
				})
			})
		}
	}
}

func TestTheAdviceOnAnOrphanPastTheLimitWorks(t *testing.T) {
	lines := append([]string{"12,11", "11,99"}, reversed(chain(10))...)
	fail := func(t *testing.T, r *rig, flags ...string) string {
		r.create(tree)
		path := r.csv("n,up", lines...)
		require.Regexp(t, `(?s)in.csv line \d: the row violates.*Fix the record`, r.load(1, append(flags, path, "--chunk-size=4")...))
		require.Zero(t, r.rows())
		return path
	}
	t.Run("fix", func(t *testing.T) {
		onEachDatabase(t, func(t *testing.T, r *rig) {
			require.Contains(t, r.load(1, fail(t, r)), "in.csv line 3:")
			r.load(0, r.csv("n,up", append([]string{"12,11", "11,10"}, lines[2:]...)...), "--chunk-size=4")
			r.holds(1, 12)
			r.rejected(12)
		})
	})
	t.Run("skip", func(t *testing.T) {
		onEachDatabase(t, func(t *testing.T, r *rig) {
			r.load(0, fail(t, r, "--skip-limit=10%"), "--skip-limit=2")
			r.holds(1, 10)
			r.rejected(10, "2: 12,11", "3: 11,99")
		})
	})
}

func TestATriggerOnATableThatRefersToItselfRejectsSingly(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.create(tree + testbed.Pick(r.db, `;
			CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'unlucky'; END $$;
			CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.n IN (13, 21)) EXECUTE FUNCTION refuse()`, `;
			CREATE TRIGGER refuse BEFORE INSERT ON t WHEN NEW.n IN (13, 21) BEGIN SELECT RAISE(ABORT, 'unlucky'); END`))
		r.load(0, r.csv("n,up", append([]string{"20,21", "21,20", "30,99"}, reversed(chain(14))...)...), "--chunk-size=4", "--skip-limit=5")
		r.holds(1, 12)
		r.rejected(12, "2: 20,21", "3: 21,20", "4: 30,99", "5: 14,13", "6: 13,12")
		require.Equal(t, []int{3, 6}, testbed.Query[int](t, r.db, `SELECT line FROM tranche_rejects WHERE reason LIKE '%unlucky%' ORDER BY 1`))
	})
}

func TestCompositeKeysToAPartitionedTableItself(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.create(`CREATE TABLE t (n integer, k text, up integer, peer integer, PRIMARY KEY (n, k),
			FOREIGN KEY (up, k) REFERENCES t, FOREIGN KEY (k, peer) REFERENCES t (k, n))` + testbed.Pick(r.db, ` PARTITION BY HASH (n);
			CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)`, ""))
		r.load(0, r.csv("n,k,up,peer", "4,a,3,1", "5,b,4,", "3,a,2,4", "6,a,1,5", "2,a,1,", "1,a,,"), "--chunk-size=1", "--skip-limit=2")
		r.holds(1, 4)
		r.rejected(4, "3: 5,b,4,", "5: 6,a,1,5")
	})
}

func TestARejectOfAnEarlierExecutionKeepsItsLine(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.create(tree)
		path := r.csv("n,up", append([]string{"999,998"}, reversed(chain(400))...)...)
		slow := r.start("load", "--table", "t", path, "--chunk-size=7", "--window=2", "--rate=20", "--skip-limit=1")
		enginetest.Await(t, "a chunk is committed", func() bool {
			var committed bool // the ledger may not be there yet
			return r.db.Pool().Get(&committed, `SELECT EXISTS (SELECT 1 FROM tranche_chunk WHERE position = 0)`) == nil && committed
		})
		r.exits(0, "stop", "1")
		slow.exits(4)
		require.NotContains(t, r.load(0, path, "--chunk-size=50", "--skip-limit=1"), "starting the step over")
		r.holds(1, 400)
		r.rejected(400, "2: 999,998")
	})
}

func TestACopyIntoATableThatRefersToItself(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.create(tree + `; CREATE TABLE s (n integer PRIMARY KEY, up integer); INSERT INTO s VALUES (1, 2), (2, 3), (3, NULL), (4, 9)`)
		r.exits(0, "copy", "--from-table=s", "--table=t", "--chunk-size=1", "--skip-limit=1")
		r.holds(1, 3)
		r.rejected(3, "4: 4\t9")
	})
}

func TestWithoutAStageAMissingParentIsNeverSkipped(t *testing.T) {
	for _, key := range []string{"", "DEFERRABLE INITIALLY DEFERRED"} {
		t.Run(key, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) {
				r.load(0, r.file("first.csv", numbers(1, 1))) // which creates the ledger
				r.create(`CREATE TABLE kinds (k integer PRIMARY KEY); CREATE TABLE t (n integer PRIMARY KEY, up integer REFERENCES t ` + key + `, k integer REFERENCES kinds)` +
					testbed.Pick(r.db, `; CREATE RULE r AS ON INSERT TO t DO ALSO NOTIFY t`, "")) // as --no-create is no obstacle there
				lines := chain(200)
				for i := range lines {
					lines[i] += ","
				}
				lines = slices.Insert(lines, 50, "900,1,7")
				flags := []string{"--no-create", "--chunk-size=5", "--skip-limit=100"}
				late := slices.Concat(lines[:100], reversed(lines[100:]))
				require.Contains(t, r.load(1, append(flags, r.csv("n,up,k", late...))...), "put parents before their children")
				r.load(0, append(flags, r.csv("n,up,k", lines...))...)
				r.holds(1, 200)
				require.Equal(t, []int{52}, testbed.Query[int](t, r.db, `SELECT line FROM tranche_rejects`))
			})
		})
	}
}

func TestATableThatRefersToItselfKeepsItsOwnWaysWithARow(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		// COPY ignores rules, and SQLite numbers a row that has no id.
		r.create(`CREATE TABLE t (n integer PRIMARY KEY NOT NULL, up integer REFERENCES t)` + testbed.Pick(r.db, `; CREATE RULE never AS ON INSERT TO t DO INSTEAD NOTHING`, ""))
		r.load(0, r.csv("n,up", "1,", testbed.Pick(r.db, "2,1", ",1")))
		r.holds(1, 2)
	})
}

// In these upserts each record takes the email that the one before it has freed.
func TestAnUpsertCanPassAUniqueValueOn(t *testing.T) {
	const n = 120
	for name, c := range map[string]struct{ more, flag string }{
		"plain": {"", "--skip-limit=1"}, "atomic": {"", "--atomic"}, "with a key to itself": {"REFERENCES t", "--skip-limit=1"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) {
				r.create(`CREATE TABLE t (n integer PRIMARY KEY, email text UNIQUE, up integer ` + c.more + `)`)
				lines := []string{fmt.Sprintf("%d,spare,%d", n, n+1)}
				for i := n; i >= 1; i-- {
					r.exec(fmt.Sprintf(`INSERT INTO t VALUES (%d, 'e%[1]d', NULL)`, i))
					if i < n {
						lines = append(lines, fmt.Sprintf("%d,e%d,", i, i+1))
					}
					if i%10 == 0 {
						lines = append(lines, fmt.Sprintf("%d,other%d,%d", n, i, n+1))
					}
				}
				lines = append(lines, fmt.Sprintf("%d,e1,", n), fmt.Sprintf("%d,spare,", n+1))
				var rejects []string
				if c.flag != "--atomic" {
					rejects = []string{fmt.Sprint(len(lines)+2, ": 5,e9,")}
					lines = append(lines, "5,e9,")
				}
				r.load(0, r.csv("n,email,up", lines...), "--mode=upsert", "--chunk-size=25", c.flag)
				r.rejected(len(lines)-len(rejects), rejects...)
				require.Equal(t, n, testbed.Get[int](t, r.db, fmt.Sprintf(`SELECT count(*) FROM t WHERE email = 'e' || (n %% %d + 1) AND up IS NULL`, n)))
			})
		})
	}
}

func TestAnUpsertCanPassAnExcludedRangeOn(t *testing.T) {
	r := onPostgres(t)
	r.create(`CREATE TABLE t (n integer PRIMARY KEY, at integer, EXCLUDE USING gist (int4range(at, at + 1) WITH &&));
		INSERT INTO t SELECT i, i FROM generate_series(1, 100) i`)
	var lines []string
	for i := 100; i >= 1; i-- {
		lines = append(lines, fmt.Sprint(i, ",", i+1))
	}
	r.load(0, r.csv("n,at", lines...), "--mode=upsert", "--chunk-size=10")
	r.rejected(100)
}
