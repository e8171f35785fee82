package transfer_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

var seeds = flag.Int("seeds", 4, "how many tables the round trip tries")

func TestTheRoundTripKnowsEveryType(t *testing.T) {
	t.Parallel()
	// The types without an array are PostgreSQL's private ones, which take no input.
	builtIn := testbed.Query[string](t, testbed.Open(t, testbed.Postgres(t)), `
		SELECT typname FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm') AND typarray <> 0
		AND typname NOT IN ('gtsvector', 'regdatabase')`)
	require.Greater(t, len(builtIn), 60)
	var known []string
	for name := range allTypes() {
		known = append(known, strings.Trim(strings.TrimSuffix(name, "(3)"), `"`))
	}
	assert.Subset(t, known, builtIn)
}

// A sampleTable is the table t, and an empty one like it, back.
type sampleTable struct {
	db    *sqldb.DB
	types []string
}

// newSampleTable has every type for the seed 0. For the others it has a few, so that
// no other column shows how the numbers are written.
func newSampleTable(t *testing.T, url string, seed int) sampleTable {
	generators := allTypes()
	s := sampleTable{testbed.Open(t, url), slices.Sorted(maps.Keys(generators))}
	rows := 40
	if seed > 0 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		random.Shuffle(len(s.types), func(i, j int) { s.types[i], s.types[j] = s.types[j], s.types[i] })
		s.types, rows = s.types[:1+random.IntN(5)], 1+random.IntN(8)
	}
	columns := "id int PRIMARY KEY"
	for i, name := range s.types {
		columns += fmt.Sprintf(", c%d %s", i, name)
	}
	testbed.Exec(t, s.db, fmt.Sprintf("%s; CREATE TABLE t (%s); CREATE TABLE back (LIKE t)", ownTypes, columns))
	var values sqldb.Rows
	for id := range rows {
		record := []any{id}
		for i, name := range s.types {
			record = append(record, rapid.Ptr(generators[name], id%4 == 1).Example(seed*1_000_000+id*1000+i))
		}
		values.Add(record...)
	}
	testbed.Exec(t, s.db, "INSERT INTO t VALUES "+values.SQL(), values.Args...)
	return s
}

// requireBack compares the tables, and empties back for the next trip.
func (s sampleTable) requireBack(t *testing.T, trip string) {
	t.Helper()
	var differences []string
	for i, name := range s.types {
		differences = append(differences, fmt.Sprintf(
			`SELECT format('%%s: %%L became %%L', %s, t.c%d, b.c%[2]d) FROM t FULL JOIN back b USING (id) WHERE t.c%[2]d::text IS DISTINCT FROM b.c%[2]d::text`, "$$"+name+"$$", i))
	}
	require.Empty(t, testbed.Query[string](t, s.db, strings.Join(differences, " UNION ALL ")), trip)
	require.Equal(t, testbed.Get[int](t, s.db, "SELECT count(*) FROM t"), testbed.Get[int](t, s.db, "SELECT count(*) FROM back"), trip)
	testbed.Exec(t, s.db, "TRUNCATE back")
}

func TestEveryTypeComesBack(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			postgres, sqlite := testbed.Postgres(t), testbed.SQLite(t)
			sample := newSampleTable(t, postgres, seed)
			from := postgres + "?timezone=" + []string{"Europe/Amsterdam", "UTC", "America/St_Johns"}[seed%3] + "&intervalstyle=sql_standard"
			throughFile := func(source, name string, flags ...string) {
				path := filepath.Join(t.TempDir(), name)
				succeed(t, postgres, append([]string{"export", "--from", source, "--from-table", "t", "--out", path}, flags...)...)
				succeed(t, from, append([]string{"load", path, "--table", "back", "--mode", "truncate", "--again"}, flags...)...)
				sample.requireBack(t, name)
			}
			for _, name := range []string{"t.csv", "t.tsv.gz", "t.jsonl"} {
				throughFile(from, name)
			}
			throughFile(from, "styled.csv", "--decimal", ",", "--delimiter", []string{";", "|:|", ",", "space"}[seed%4])
			// The manager reads the rows of NULLs, and the workers the others.
			testbed.Exec(t, sample.db, `CREATE TABLE padded (LIKE t INCLUDING ALL); INSERT INTO padded TABLE t; INSERT INTO padded (id) SELECT generate_series(-34, -1)`)
			site{t, postgres, "", sample.db}.requireSameExport("--from", from, "--from-table", "padded")

			for i, name := range sample.types {
				if name == "float4" || name == "float8" { // SQLite stores -0 as the 0 that it equals
					testbed.Exec(t, sample.db, fmt.Sprintf("UPDATE t SET c%d = 0 WHERE c%[1]d = 0", i))
				}
			}
			succeed(t, sqlite, "copy", "--from", from, "--from-table", "t", "--table", "t", "--key", "id")
			succeed(t, from, "copy", "--from", sqlite, "--from-table", "t", "--table", "back")
			sample.requireBack(t, "SQLite")
			throughFile(sqlite, "from SQLite.csv")
			throughFile(sqlite, "from SQLite.jsonl")
		})
	}
}
