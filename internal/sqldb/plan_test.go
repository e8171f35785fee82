package sqldb_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
)

func TestTheFirstReleaseFindsNoTableInAPlanThatNeedsParentsFirst(t *testing.T) {
	for seen, p := range map[string]*sqldb.Plan{
		"":       {Table: "unstaged", SelfKeys: []sqldb.SelfKey{{}}},
		"staged": {Table: "staged", SelfKeys: []sqldb.SelfKey{{}}, Staged: true},
		"plain":  {Table: "plain"},
	} {
		text, err := json.Marshal(p)
		require.NoError(t, err)
		var first struct{ Table string }
		require.NoError(t, json.Unmarshal(text, &first))
		require.Equal(t, seen, first.Table)
		var again *sqldb.Plan
		require.NoError(t, json.Unmarshal(text, &again))
		require.Equal(t, p, again)
	}
}
