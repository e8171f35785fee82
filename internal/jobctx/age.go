package jobctx

import (
	"context"
	"encoding/json"
	"time"
)

// ResumeWithin is the parameter that limits the [Age] at which a step is resumed.
const ResumeWithin = "resume-within"

const ageValue = ".age"

// Age is what the steps of the built-in jobs record when they are prepared.
type Age struct {
	// Since is by the target database's clock, as the next manager may be on another host.
	Since time.Time `json:"since"`
	// MayStartOver says that doing so would repeat no row.
	MayStartOver bool `json:"mayStartOver,omitempty"`
}

// NoteAge stores a step's age.
func NoteAge(ctx context.Context, age Age) error { return Set(ctx, ageValue, age) }

// AgeOf returns what NoteAge has stored for the context's step.
func AgeOf(ctx context.Context) (Age, bool) { return Get[Age](ctx, ageValue) }

// Age is [AgeOf] for a step that is not running.
func (s Stored) Age() (age Age, known bool) {
	err := json.Unmarshal(s.Own[ageValue], &age)
	return age, err == nil
}
