package jobs_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

// A roleRig runs commands as a role that has been granted nothing, not even what
// PUBLIC usually has. Its rig's db is the DBA's.
type roleRig struct {
	*rig
	name string
}

func asRole(t *testing.T, flags ...string) roleRig {
	url := testbed.Postgres(t)
	name, login := testbed.Role(t, url)
	r := roleRig{&rig{t: t, db: testbed.Open(t, url), folder: t.TempDir(), flags: append(flags, "--db", login)}, name}
	r.dba(`REVOKE ALL ON SCHEMA public FROM PUBLIC; REVOKE TEMPORARY ON DATABASE ` + testbed.Get[string](t, r.db, `SELECT current_database()`) + ` FROM PUBLIC`)
	return r
}

// dba runs a script, in which ROLE_ stands for the role.
func (r roleRig) dba(script string) {
	r.t.Helper()
	_, err := r.db.Pool().ExecContext(r.t.Context(), strings.ReplaceAll(script, "ROLE_", sqldb.Quote(r.name)))
	require.NoError(r.t, err, script)
}

func (r roleRig) applySchema(flags ...string) {
	r.dba(r.exits(0, append([]string{"schema"}, flags...)...))
}

// advice runs a command that must be refused, and returns the script that it asks for.
func (r roleRig) advice(args ...string) string {
	r.t.Helper()
	var stdout strings.Builder
	r.startWith(&stdout, append(args, "--json")...).exits(3)
	var result struct{ Error string }
	require.NoError(r.t, json.Unmarshal([]byte(stdout.String()), &result))
	_, script, found := strings.Cut(result.Error, "run the same command again:\n")
	require.True(r.t, found, result.Error)
	return strings.ReplaceAll(script, sqldb.Quote(r.name), "ROLE_")
}

func (r roleRig) pairs() []string {
	return testbed.Query[string](r.t, r.db, `SELECT concat(n, ':', v) FROM s.t ORDER BY n`)
}

func TestTheAdvisedGrantsAreAllThatARoleLacks(t *testing.T) {
	t.Parallel()
	r := asRole(t, "--meta-schema", "Batch Jobs")
	r.applySchema("--role", r.name)
	database := testbed.Get[string](t, r.db, `SELECT current_database()`)
	const (
		keyed   = `CREATE TABLE s.t (n int PRIMARY KEY, v text); INSERT INTO s.t VALUES (1, 'old'), (9, 'old');`
		usage   = `GRANT USAGE ON SCHEMA s TO ROLE_;`
		loaded  = "1:a 2:b"
		updated = loaded + " 9:old"
	)
	for _, c := range []struct{ name, setUp, flags, advice, rows string }{
		{"append", `CREATE TABLE s.t (n int, v text, a serial, b int GENERATED ALWAYS AS IDENTITY)`, "",
			usage + " GRANT INSERT ON TABLE s.t TO ROLE_; GRANT USAGE ON SEQUENCE s.t_a_seq TO ROLE_;", loaded},
		{"only the sequence that is used", `CREATE TABLE s.t (n serial, v text, a serial); GRANT INSERT ON s.t TO ROLE_;` + usage, "",
			"GRANT USAGE ON SEQUENCE s.t_a_seq TO ROLE_;", loaded},
		{"only the schema", `CREATE TABLE s.t (n int, v text); GRANT ALL ON s.t TO ROLE_`, "", usage, loaded},
		{"a new table", ``, "", "GRANT USAGE, CREATE ON SCHEMA s TO ROLE_;", loaded},
		{"truncate", keyed + usage, "--mode truncate", "GRANT INSERT, TRUNCATE ON TABLE s.t TO ROLE_;", loaded},
		{"atomic truncate", keyed + usage, "--mode truncate --atomic", "GRANT INSERT, SELECT, DELETE ON TABLE s.t TO ROLE_;", loaded},
		{"sync", keyed + usage, "--mode sync --max-delete 1", "GRANT INSERT, SELECT, UPDATE, DELETE ON TABLE s.t TO ROLE_;", loaded},
		{"atomic sync", keyed + usage + `GRANT SELECT, INSERT, UPDATE ON s.t TO ROLE_`, "--mode sync --max-delete 1 --atomic", "GRANT DELETE ON TABLE s.t TO ROLE_;", loaded},
		{"columns", keyed + usage + `ALTER TABLE s.t ADD secret text; GRANT INSERT (n), SELECT (n), UPDATE (n) ON s.t TO ROLE_`, "--mode upsert",
			"GRANT INSERT (v), SELECT (v), UPDATE (v) ON TABLE s.t TO ROLE_;", updated},
		{"a type", `CREATE SCHEMA types; CREATE DOMAIN types.word AS text; CREATE TABLE s.t (n int, v types.word); GRANT INSERT ON s.t TO ROLE_;` + usage, "--atomic",
			"GRANT USAGE ON SCHEMA types TO ROLE_;", loaded},
		{"ownership", `CREATE TABLE s.t (n int); GRANT ALL ON s.t TO ROLE_;` + usage, "--add-columns", "ALTER TABLE s.t OWNER TO ROLE_; -- for --add-columns", loaded},
		{"temporary tables", keyed + usage + `REVOKE TEMPORARY ON DATABASE ` + database + ` FROM ROLE_`, "--mode upsert",
			"GRANT TEMPORARY ON DATABASE " + database + " TO ROLE_; GRANT INSERT, SELECT, UPDATE ON TABLE s.t TO ROLE_;", updated},
	} {
		r.dba(`DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s;` + c.setUp)
		load := append([]string{"load", r.file("t.csv", "n,v\n1,a\n2,b\n"), "--table", "s.t", "--run-id", c.name}, strings.Fields(c.flags)...)
		const writers = `SELECT coalesce(max(serial), 0) FROM "Batch Jobs".tranche_writer`
		before := testbed.Get[int](t, r.db, writers)
		script := r.advice(load...)
		require.Equal(t, before, testbed.Get[int](t, r.db, writers), "%s: the table was taken", c.name)
		assert.Equal(t, c.advice, strings.Join(strings.Split(script, "\n")[1:], " "), c.name)
		r.dba(script)
		r.exits(0, load...)
		assert.Equal(t, c.rows, strings.Join(r.pairs(), " "), c.name)
	}
}

func TestGrantsOnTheLedgerTheTargetAndTheSourceAreNamedAtOnce(t *testing.T) {
	t.Parallel()
	r, source := asRole(t), asRole(t)
	r.applySchema()
	r.dba(`CREATE SCHEMA s; CREATE TABLE s.t (n int PRIMARY KEY, v text)`)
	source.dba(`CREATE TABLE ids AS SELECT 1 AS n; CREATE SCHEMA "X"; CREATE TABLE "X".words AS SELECT 1 AS n, 'a' AS v; CREATE TABLE unread (); GRANT USAGE ON SCHEMA public TO ROLE_`)
	copyInto := []string{"copy", "--from", source.flags[1], "--order-key", "n", "--table", "s.t", "--mode", "upsert"}
	query := slices.Concat(copyInto, []string{"--query", `SELECT n, v FROM ids JOIN "X".words USING (n)`})

	scripts := strings.Split(r.advice(query...), "\n-- in ")
	require.Len(t, scripts, 2)
	assert.Zero(t, testbed.Get[int](t, r.db, `SELECT count(*) FROM batch_job_execution`))
	assert.NotContains(t, scripts[1], "unread")
	r.dba(scripts[0])
	source.dba("-- in " + scripts[1])
	r.exits(0, query...)
	assert.Equal(t, []string{"1:a"}, r.pairs())

	source.dba(`CREATE TABLE more AS SELECT 2 AS n, 'b' AS v; GRANT SELECT (n) ON more TO ROLE_`)
	table := slices.Concat(copyInto, []string{"--from-table", "more"})
	script := r.advice(table...)
	assert.Contains(t, script, "GRANT SELECT (v) ON TABLE public.more TO")
	source.dba(script)
	r.exits(0, table...)
	assert.Equal(t, []string{"1:a", "2:b"}, r.pairs())

	r.dba(`REVOKE DELETE ON tranche_chunk FROM ROLE_`)
	const advice = "GRANT DELETE ON TABLE public.tranche_chunk TO"
	assert.Contains(t, r.exits(3, "restart"), advice)
	assert.Contains(t, r.exits(3, "--profile", "worker", "--nats", testbed.NATS(t)), advice)
}

func TestAJobFileIsToldOfAllItsStepsGrantsBeforeTheFirstRuns(t *testing.T) {
	t.Parallel()
	r := asRole(t)
	r.applySchema("--role", r.name)
	r.dba(`CREATE TABLE log (n int); GRANT INSERT ON log TO ROLE_; CREATE TABLE origin AS SELECT 1 AS n; CREATE TABLE "pa rent" (n int PRIMARY KEY);
		CREATE TABLE t (n int PRIMARY KEY REFERENCES "pa rent"); CREATE SCHEMA s; CREATE TABLE s.a (n int); CREATE TABLE s.b (n int)`)
	r.file("t.csv", numbers(1, 1))
	job := r.file("job.yaml", `
name: night
steps:
  - sql: INSERT INTO log VALUES (1)
  - atomic:
      - {load: t.csv, table: t, mode: truncate}
      - {copy: origin, table: pa rent, mode: truncate}
`)
	script := r.advice("run", job)
	assert.Equal(t, []string{`GRANT INSERT, SELECT, DELETE ON TABLE public.t, public."pa rent" TO ROLE_;`, `GRANT SELECT ON TABLE public.origin TO ROLE_;`}, strings.Split(script, "\n")[1:])
	assert.Zero(t, testbed.Get[int](t, r.db, `SELECT count(*) FROM log`))
	r.dba(script)
	r.exits(0, "run", job)
	r.holds(1, 1)

	set := []string{"load", r.file("a.csv", numbers(1, 2)), r.file("b.csv", numbers(1, 3)), "--table", "s.{name}"}
	script = r.advice(set...)
	assert.Contains(t, script, "GRANT INSERT ON TABLE s.a, s.b TO")
	r.dba(script)
	r.exits(0, set...)
	assert.Equal(t, 5, testbed.Get[int](t, r.db, `SELECT (SELECT count(*) FROM s.a) + (SELECT count(*) FROM s.b)`))
}

func TestTheScriptGrantsAllOfTranchesTablesAndNoOthers(t *testing.T) {
	t.Parallel()
	r := asRole(t)
	r.dba(`CREATE TABLE tranche_lookalike (n serial)`)
	r.applySchema("--role", r.name)
	assert.Equal(t, []string{"tranche_lookalike", "tranche_lookalike_n_seq"}, testbed.Query[string](t, r.db, `
		SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind <> 'i'
			AND NOT CASE relkind WHEN 'S' THEN has_sequence_privilege($1, oid, 'USAGE') ELSE has_table_privilege($1, oid, 'SELECT') END ORDER BY 1`, r.name))

	// Tables that are there already get only the grants, under the names that they have.
	r.dba(`ALTER SEQUENCE batch_job_seq RENAME TO batch_job_instance_seq; REVOKE ALL ON batch_job_instance_seq FROM ROLE_; CREATE TABLE t (n int); GRANT INSERT ON t TO ROLE_`)
	file := r.file("t.csv", numbers(1, 3))
	assert.Contains(t, r.load(3, file), "GRANT USAGE ON SEQUENCE public.batch_job_instance_seq TO")
	r.applySchema("--pending", "--role", r.name)
	r.load(0, file)
	r.holds(1, 3)

	for _, name := range []string{"", "public", strings.Repeat("x", 64)} {
		assert.Contains(t, r.exits(2, "schema", "--role", name), "--role")
	}
	assert.Contains(t, r.exits(2, "schema", "--role", "etl", "--dialect", "sqlite"), "no roles")
}

func TestARoleThatCreatesNoTablesLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	r := asRole(t)
	r.applySchema("--role", r.name)
	r.dba(`CREATE TABLE t (n integer PRIMARY KEY, up integer REFERENCES t); CREATE TABLE u (n integer PRIMARY KEY); GRANT SELECT, INSERT, UPDATE ON t, u TO ROLE_`)
	kept := func() int {
		return testbed.Get[int](t, r.db, `SELECT (SELECT count(*) FROM tranche_shared_keys) + (SELECT count(*) FROM tranche_shared_row) + (SELECT count(*) FROM tranche_shared_hash)`)
	}

	r.load(0, r.csv("n,up", "1,2", "4,9", "2,3", "3,"), "--chunk-size=1", "--skip-limit=1")
	r.holds(1, 3)
	r.rejected(3, "3: 4,9")
	assert.Zero(t, kept())

	fail := func(flag string) string {
		output := r.exits(1, "load", r.file("u.csv", numbers(1, 20, 15)), "--table=u", "--chunk-size=5", "--window=1", "--run-id", flag, flag)
		require.Positive(t, kept())
		require.Empty(t, writertest.Helpers(t, r.db))
		assert.Regexp(t, `on revision \d+ of Tranche`, testbed.Get[string](t, r.db, `SELECT orders FROM tranche_step ORDER BY epoch DESC LIMIT 1`), "older workers must stay out")
		return regexp.MustCompile(`execution=(\d+)`).FindStringSubmatch(output)[1]
	}
	r.exits(0, "abandon", fail("--atomic"))
	assert.Zero(t, kept())

	// What abandon could not delete, prune does.
	execution := fail("--mode=upsert")
	r.dba(`REVOKE DELETE ON tranche_shared_keys FROM ROLE_`)
	assert.Contains(t, r.exits(0, "abandon", execution), "prune will")
	require.Positive(t, kept())
	r.applySchema("--pending", "--role", r.name)
	r.exits(0, "prune", "--older-than", "0s")
	assert.Zero(t, kept())
}
