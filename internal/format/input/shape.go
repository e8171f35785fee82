package input

import (
	"context"
	"encoding/json"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
)

// shapeValue keeps the first file's [format.Info.Shape] for later launches.
const shapeValue = chunk.Value[storedShape](".input.shape")

type storedShape struct {
	// Options are those that it was detected under, as JSON.
	Options string
	Shape   json.RawMessage
}

// noShape is what every release stores for a format that guesses nothing.
const noShape = `{"Titles":0,"Lines":0,"Header":null,"Width":0,"RowWidth":0,"Short":0,"Rows":0}`

func loadShape(ctx context.Context, o format.Options) json.RawMessage {
	if stored, ok := shapeValue.Get(ctx); ok && stored.Options == keyOf(o) {
		return stored.Shape
	}
	return nil
}

func saveShape(ctx context.Context, o format.Options, shape json.RawMessage) {
	if shape == nil {
		shape = json.RawMessage(noShape)
	}
	// Outside a job, and once the step has begun, there is nowhere to keep it.
	_ = shapeValue.Set(ctx, storedShape{keyOf(o), shape})
}

func keyOf(o format.Options) string {
	key, _ := json.Marshal(o) // it has only strings and numbers
	return string(key)
}
