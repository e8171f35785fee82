package manager

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
)

// A skip limit lets some records be bad. It is no leave to replace a table's rows with
// nothing because the input, or the way that it is read, is wrong altogether.

func onlyRejects(counts tally.Counts) bool { return counts.Written == 0 && counts.Rejected() > 0 }

// checkNotOnlyRejects keeps such a step from finishing.
func (d *driver) checkNotOnlyRejects() error {
	counts := d.stats.counts(d.step.Name)
	if !d.writerLink.Replaces.Load() || !onlyRejects(counts) {
		return nil
	}
	state := "The table keeps its old rows."
	if d.writerLink.Emptied.Load() {
		state = "The table's old rows are gone, as the truncate was not atomic."
	}
	return errs.Errorf("the truncate has nothing to write: %s of %s records were rejected, and none written\n%s See why with %s",
		humanize.Comma(counts.Rejected()), humanize.Comma(counts.Records()), state, errs.Setting{
			Flag:  fmt.Sprintf("'rejects %d', fix the input or the flags, and run the command again", d.run.ID),
			Field: "Repo.Rejects, fix the input or the job, and run the job again",
		})
}
