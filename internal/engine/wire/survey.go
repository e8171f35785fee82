package wire

import "github.com/tranche/tranche/internal/partition"

// SurveyRequest asks any one worker to survey a split, in JSON. The file is that of the
// section in the ledger.
type SurveyRequest struct {
	Step    string          `json:"step"`
	Epoch   int64           `json:"epoch"`
	Section int64           `json:"section"`
	Split   partition.Split `json:"split"`
}

// SurveyAnswer has a survey, or else the worker's problem.
type SurveyAnswer struct {
	Survey  partition.Survey `json:"survey"`
	Worker  string           `json:"worker,omitempty"`
	Problem string           `json:"problem,omitempty"`
}
