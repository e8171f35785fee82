package source_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/source"
)

func TestJSONShapes(t *testing.T) {
	type event struct {
		ID  int64  `json:"actor_id"`
		Org string `json:"actor_org_name"`
	}
	path := fileOf(t, `# page 1
{"data":{"items":[
{"actor_org_name":"x","actor":{"id":1234567890123456789,"org":{"name":"x"}}},
{"actor":null},
{"actor":{"id":1},"actor_id":2},
null]}}`)
	items, bad, err := decodeAll(t.Context(), source.JSON[event]{Path: path, Comment: "#", Root: "data.items", Flatten: true})
	require.NoError(t, err)
	require.Equal(t, []event{{1234567890123456789, "x"}, {}}, items)
	require.Equal(t, []string{`5: column "actor_id": two of the record's keys flatten to this name, and their values differ; without Flatten, objects stay whole`, "6: the record is null"}, bad)

	_, _, err = decodeAll(t.Context(), source.JSON[event]{Path: path, Comment: "#", Root: "items"})
	require.ErrorContains(t, err, "use Root data.items")
}
