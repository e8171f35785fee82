package table

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestTheFirstReleaseFindsNoTableInAPlanThatNeedsParentsFirst(t *testing.T) {
	for seen, p := range map[string]*plan{
		"":       {Table: "unstaged", SelfKeys: []selfKey{{}}},
		"staged": {Table: "staged", SelfKeys: []selfKey{{}}, Staged: true},
		"plain":  {Table: "plain"},
	} {
		text, err := json.Marshal(p)
		require.NoError(t, err)
		var first struct{ Table string }
		require.NoError(t, json.Unmarshal(text, &first))
		require.Equal(t, seen, first.Table)
		var again *plan
		require.NoError(t, json.Unmarshal(text, &again))
		require.Equal(t, p, again)
	}
}

func TestSQLiteGetsAnIndexOfChildrenOnlyIfItHasNone(t *testing.T) {
	db := testbed.Open(t, testbed.SQLite(t))
	for index, needed := range map[string]bool{
		"(up)": false, "(up, n)": false, "(n, up)": true, "(up) WHERE up > 5": true, "(up COLLATE NOCASE)": true, "(up + 1)": true,
	} {
		testbed.Exec(t, db, `DROP TABLE IF EXISTS t; CREATE TABLE t (n integer PRIMARY KEY, up integer REFERENCES t); CREATE INDEX i ON t `+index)
		tx, err := db.Pool().BeginTxx(t.Context(), nil)
		require.NoError(t, err)
		table, err := Describe(t.Context(), tx, "t")
		require.NoError(t, err)
		p := &plan{Dialect: db.Dialect, Columns: []row.Column{{Name: "n"}, {Name: "up"}}}
		p.SelfKeys, err = p.findSelfKeys(t.Context(), tx, table)
		require.NoError(t, err)
		require.NoError(t, tx.Rollback())
		create, _ := p.childIndexes(&chunk.Control{})
		require.Equal(t, needed, len(create) > 0, index)
	}
}
