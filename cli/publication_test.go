package cli_test

import (
	"crypto/rand"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// publishedHistory returns a database that publishes all its tables, and has
// three executions of which prune deletes two.
func publishedHistory(t *testing.T) (string, *sqldb.DB) {
	t.Parallel()
	address := testbed.Postgres(t)
	db := testbed.Open(t, address)
	testbed.Exec(t, db, `CREATE PUBLICATION everything FOR ALL TABLES`)
	exits(t, 1, "run", "gate", "bad=3", "--db", address)
	exits(t, 0, "run", "gate", "bad=3", "--skip-limit", "1", "--db", address)
	exits(t, 0, "run", "gate", "--again", "--db", address)
	return address, db
}

func executionsIn(t *testing.T, db *sqldb.DB) int {
	return testbed.Get[int](t, db, `SELECT count(*) FROM batch_job_execution`)
}

func TestPruneUnderAPublication(t *testing.T) {
	address, db := publishedHistory(t)
	exits(t, 0, "prune", "--older-than", "0s", "--db", address)
	assert.Equal(t, 1, executionsIn(t, db))
	assert.Empty(t, testbed.Query[string](t, db, `
		SELECT c.relname FROM pg_publication_tables p JOIN pg_class c ON c.relname = p.tablename
		WHERE c.relreplident <> 'f' AND NOT EXISTS (SELECT 1 FROM pg_index WHERE indrelid = c.oid AND indisprimary)`), "every published table takes updates and deletes")
}

func TestPruneThatMayNotAlterNamesTheStatement(t *testing.T) {
	address, db := publishedHistory(t)
	role := "pruner_" + strings.ToLower(rand.Text())
	testbed.Exec(t, db, `CREATE ROLE `+role+`; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO `+role)
	defer testbed.Exec(t, db, `DROP OWNED BY `+role+`; DROP ROLE `+role)
	asRole, err := url.Parse(address)
	require.NoError(t, err)
	query := asRole.Query()
	query.Set("role", role)
	asRole.RawQuery = query.Encode()

	exits(t, 3, "prune", "--older-than", "0s", "--no-create", "--db", address)
	refusal := exits(t, 3, "prune", "--older-than", "0s", "--db", asRole.String()).stderr.String()
	assert.Equal(t, 1, testbed.Get[int](t, db, `SELECT count(*) FROM tranche_reject`), "nothing is deleted")

	statement := regexp.MustCompile(`ALTER TABLE .*`).FindString(refusal)
	require.NotEmpty(t, statement, refusal)
	testbed.Exec(t, db, statement)
	exits(t, 0, "prune", "--older-than", "0s", "--db", asRole.String())
	assert.Equal(t, 1, executionsIn(t, db))
}
