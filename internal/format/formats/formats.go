// Package formats lists the file formats, and finds the one for a name or a file.
package formats

import (
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/format/internal/format"
	"github.com/tranche/tranche/internal/format/json"
)

var all = []format.Writable{json.Format{}, csv.Format{}}
