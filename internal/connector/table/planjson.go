package table

import (
	"cmp"
	"encoding/json"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// planFields is a plan without its methods.
type planFields plan

// storedPlan hides the table from a worker of the first release, where that would
// reject a child for coming before its parent. Finding none, it fails the job.
type storedPlan struct {
	planFields
	ParentsFirstTable string `json:"parentsFirstTable,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (p *plan) MarshalJSON() ([]byte, error) {
	stored := storedPlan{planFields: planFields(*p)}
	if p.needsParentsFirst() {
		stored.Table, stored.ParentsFirstTable = "", p.Table
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *plan) UnmarshalJSON(text []byte) error {
	var stored struct {
		storedPlan
		Dialect string `json:"dialect"`
	}
	err := json.Unmarshal(text, &stored)
	*p = plan(stored.planFields)
	p.Dialect, _ = dialects.Named[sqldb.Dialect](stored.Dialect)
	p.Table = cmp.Or(p.Table, stored.ParentsFirstTable)
	return err
}
