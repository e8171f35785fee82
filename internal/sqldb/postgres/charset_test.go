package postgres_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// openEncoded opens a new database that has the encoding.
func openEncoded(t *testing.T, encoding string) *sqldb.DB {
	url := testbed.Postgres(t)
	admin := testbed.Open(t, url)
	name := testbed.Get[string](t, admin, "SELECT current_database()") + "_encoded"
	_, err := admin.Pool().ExecContext(t.Context(), "CREATE DATABASE "+name+" TEMPLATE template0 LOCALE 'C' ENCODING "+encoding)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := admin.Pool().Exec("DROP DATABASE " + name + " WITH (FORCE)")
		require.NoError(t, err)
	})
	address := mustParse(t, url)
	address.Path = "/" + name
	return testbed.Open(t, address.String())
}

func TestOwnTablesHoldAnyTextInAnyEncoding(t *testing.T) {
	const text = "é€…日😀 <U+20AC>"
	for encoding, stored := range map[string]string{
		"LATIN1":    "é<U+20AC><U+2026><U+65E5><U+1F600> <U+003C>U+20AC>",
		"EUC_JP":    "é<U+20AC>…日<U+1F600> <U+003C>U+20AC>",
		"SQL_ASCII": "é€…日😀 <U+003C>U+20AC>",
		"UTF8":      text,
	} {
		t.Run(encoding, func(t *testing.T) {
			t.Parallel()
			db := openEncoded(t, encoding)
			testbed.Exec(t, db, "CREATE TABLE t (s text, j text, b bytea); CREATE TABLE batch_job_execution (message varchar(2500))")
			testbed.Exec(t, db, "INSERT INTO meta.t VALUES ($1, $2, $3)", text, sqldb.JSON[[]string]{V: []string{text}}, []byte(text))
			assert.Equal(t, stored, testbed.Get[string](t, db, "SELECT s FROM t"))
			assert.Equal(t, text, testbed.Get[string](t, db, "SELECT s FROM meta.t WHERE s = $1", text))
			assert.Equal(t, text, testbed.Get[string](t, db, "SELECT b FROM meta.t"))
			assert.Equal(t, []string{text}, testbed.Get[sqldb.JSON[[]string]](t, db, "SELECT j FROM meta.t").V)
			assert.Equal(t, 1, testbed.Get[int](t, db, "SELECT jsonb_array_length(j::jsonb) FROM t"), "the views can read it")

			testbed.Exec(t, db, "INSERT INTO meta.batch_job_execution VALUES ($1)", sqldb.Text(strings.Repeat("€", 3000), 2500))
			assert.Regexp(t, `^€{300,}(…|\.\.\.)$`, testbed.Get[string](t, db, "SELECT message FROM meta.batch_job_execution"))
		})
	}
}

func TestUsersTextIsNotEscaped(t *testing.T) {
	db := openEncoded(t, "LATIN1")
	testbed.Exec(t, db, "CREATE TABLE t (s text)")
	err := db.Write(dbtest.LongContext(t), dbtest.Statement("INSERT INTO t VALUES ($1)", "€"))
	assert.Equal(t, sqldb.BadData, sqldb.Classify(err), "%v", err)
}
