package table_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func TestASequenceIsComparedAsFarAsTheRoleMay(t *testing.T) {
	url := testbed.Postgres(t)
	admin := writertest.Open(t, url)
	db := asPlainRole(t, admin, url)
	for grants, want := range map[string]string{
		`GRANT ALL ON t TO PUBLIC`:                                                                  "level=INFO .* could not be compared",
		`GRANT INSERT ON t TO PUBLIC; GRANT ALL ON t_id_seq TO PUBLIC`:                              "level=INFO .* could not be compared",
		`GRANT ALL ON t TO PUBLIC; GRANT USAGE ON t_id_seq TO PUBLIC`:                               "level=WARN .* setval",
		`GRANT ALL ON t, t_id_seq TO PUBLIC; ALTER SEQUENCE t_id_seq RESTART 6`:                     "^$",
		`GRANT ALL ON t TO PUBLIC; GRANT USAGE ON t_id_seq TO PUBLIC; SELECT setval('t_id_seq', 5)`: "^$",
	} {
		testbed.Exec(t, admin, `DROP TABLE IF EXISTS t; CREATE TABLE t (id serial, v text);`+grants)
		step := start(t, db, writer(table.Append, false, "id", "v"))
		require.NoError(t, step.Write(0, lines("5|a")...))
		require.NoError(t, step.Finish(), grants)
		assert.Regexp(t, want, step.Log.String(), grants)
		assert.Equal(t, []string{"5|a"}, contents(t, admin))
	}
}
