package param

import (
	"fmt"
	"slices"
	"strconv"
)

// CheckShaping fails if a Shaping parameter is not as it was stored.
func CheckShaping(now Values, stored map[string]string, except ...string) error {
	for _, spec := range now.specs {
		if slices.Contains(except, spec.Name) {
			continue
		}
		was, had := stored[spec.Name]
		if !had && spec.Default != "" { // a later build may have added the parameter
			was, _ = spec.Type.canonical(spec.Default) // Validate has checked it
			had = true
		}
		is, has := now.text[spec.Name]
		if was, is := spec.show(was, had), spec.show(is, has); spec.Role == Shaping && was != is {
			return fmt.Errorf("%s was %s when records were committed, and is now %s", spec.Name, was, is)
		}
	}
	return nil
}

func (s Spec) show(text string, set bool) string {
	switch {
	case s.Type == Bool:
		return strconv.FormatBool(text == "true")
	case set:
		return strconv.Quote(text)
	default:
		return "not set"
	}
}
