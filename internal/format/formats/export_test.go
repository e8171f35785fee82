package formats

import "github.com/tranche/tranche/internal/format"

// All is the list, with the registered formats, for the conformance suite.
func All() []format.Format { return all }
