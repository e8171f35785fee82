package jobfile

import (
	"strings"

	"github.com/tranche/tranche/internal/jobs/checks"
)

// earlierSQL is what the steps so far run. It may delete the rows of a file that a later
// load would pass over as being in.
type earlierSQL struct {
	// ofSteps is that of the sql steps. all also has every before and after.
	ofSteps, all strings.Builder
}

// note gives each load the SQL above it in the file.
func (e *earlierSQL) note(steps []Step) {
	for i := range steps {
		s := &steps[i]
		switch s.Kind {
		case Parallel, Sequence:
			e.note(s.Steps)
			continue
		case SQL:
			e.ofSteps.WriteString(s.SQL() + "\n;\n")
		default:
			s.Command.EarlierSQL = e.above(*s)
			for j, member := range s.Steps { // whose block sees to the SQL of the others
				s.Steps[j].Command.EarlierSQL = e.above(*s, member)
			}
		}
		for done := range All(steps[i : i+1]) {
			params := done.Command.Params.Storable()
			for _, key := range []string{string(SQL), checks.Before, checks.After} {
				if params[key] != "" {
					e.all.WriteString(params[key] + "\n;\n")
				}
			}
		}
	}
}

// above leaves out the others' before and after for a load that is under a before of its
// own, as that is how several loads each replace their part of one table.
func (e *earlierSQL) above(load ...Step) string {
	for _, s := range load {
		if s.Command.Params.Storable()[checks.Before] != "" {
			return e.ofSteps.String()
		}
	}
	return e.all.String()
}
