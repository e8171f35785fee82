package input

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/urlname"
)

// shapeValue keeps what was detected for later launches.
const shapeValue = chunk.Value[storedShape](".input.shape")

// maxRules bounds the files whose rule is kept, as a step's values are limited.
const maxRules = 10_000

type storedShape struct {
	// Options are those that it was detected under, as JSON.
	Options string
	// Shape is the first file's [format.Info.Shape].
	Shape json.RawMessage
	// Rules has each file's [format.Info.Rule]. The first release stored none.
	Rules map[string]string `json:",omitempty"`
}

func (s storedShape) isLegacy() bool { return s.Shape != nil && s.Rules == nil }

// noShape is what every release stores for a format that guesses nothing.
const noShape = `{"Titles":0,"Lines":0,"Header":null,"Width":0,"RowWidth":0,"Short":0,"Rows":0}`

func loadShape(ctx context.Context, o format.Options) storedShape {
	stored, ok := shapeValue.Get(ctx)
	var earlier format.Options
	if !ok || json.Unmarshal([]byte(stored.Options), &earlier) != nil {
		return storedShape{}
	}
	// A restart may add these, and must still read the rows as they were read.
	o.PadRows, o.Comment, o.SkipFooter, o.Encoding = earlier.PadRows, earlier.Comment, earlier.SkipFooter, earlier.Encoding
	if stored.Options != keyOf(o) {
		return storedShape{}
	}
	return stored
}

func (in *Input) saveShape(ctx context.Context) (err error) {
	stored := storedShape{Options: keyOf(in.options), Shape: in.first.Info().Shape}
	if stored.Shape == nil {
		stored.Shape = json.RawMessage(noShape)
	}
	if !in.earlier.isLegacy() {
		if stored.Rules, err = in.rules(ctx); err != nil {
			return err
		}
	}
	// Outside a job, and once the step has begun, there is nowhere to keep it.
	_ = shapeValue.Set(ctx, stored)
	return nil
}

func (in *Input) rules(ctx context.Context) (map[string]string, error) {
	rules := map[string]string{keyOfFile(in.objects[0]): in.first.Info().Rule}
	if len(in.objects) == 1 {
		return rules, nil
	}
	return rules, in.lookAhead(ctx, func(f openFile) error {
		if rules[keyOfFile(in.objects[f.index])] = f.Info().Rule; len(rules) >= maxRules {
			return errStop
		}
		return nil
	})
}

func keyOf(o format.Options) string {
	patterns := strings.Split(o.Path, "\n")
	for i, pattern := range patterns {
		patterns[i] = urlname.Of(pattern)
	}
	o.Path = strings.Join(patterns, "\n")
	key, _ := json.Marshal(o) // it has only strings and numbers
	return string(key)
}

// keyOfFile is short, however long the file's name.
func keyOfFile(object location.Object) string {
	return strconv.FormatUint(xxh3.HashString(object.Name), 36)
}
