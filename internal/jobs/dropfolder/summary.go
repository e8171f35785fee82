package dropfolder

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
)

// An Outcome is what a run did with a file.
type Outcome string

// The outcomes.
const (
	Loaded Outcome = "loaded"
	// New is Loaded in a plan.
	New Outcome = "new"
	// In is a file that an earlier run has dealt with.
	In Outcome = "in"
	// Resent is a file whose records had come in another.
	Resent Outcome = "resent"
	Empty  Outcome = "empty"
	// Unsettled has changed too recently.
	Unsettled Outcome = "unsettled"
	// Held must wait for an earlier file.
	Held Outcome = "held"
	// Running is being loaded by another run.
	Running Outcome = "running"
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
	Stopped Outcome = "stopped"

	// vanished was listed, and then taken away.
	vanished Outcome = ""
)

// isOutstanding reports whether the file may have records that are still to be loaded.
func (o Outcome) isOutstanding() bool {
	return !slices.Contains([]Outcome{Loaded, New, In, Resent, Empty, vanished}, o)
}

// An Instance is the load of one file. Its counts are in records, and cover all its executions.
type Instance struct {
	Instance  int64 `json:"instance"`
	Execution int64 `json:"execution"`
	Read      int64 `json:"read"`
	Written   int64 `json:"written"`
	Filtered  int64 `json:"filtered"`
	Rejected  int64 `json:"rejected"`
}

// A File is what became of one file.
type File struct {
	Path    string  `json:"path"`
	Outcome Outcome `json:"outcome"`
	Instance
	// Skipped counts its first records, which were in already, from the file SameAs.
	Skipped    int64  `json:"skipped,omitempty"`
	SameAs     string `json:"same_as,omitempty"`
	ArchivedAs string `json:"archived_as,omitempty"`
	// Reason says why it was left, or what went wrong.
	Reason string `json:"reason,omitempty"`

	err error
}

// IsTrouble reports whether the file keeps the run from being a success.
func (f File) IsTrouble() bool { return f.err != nil }

func (f File) with(outcome Outcome, err error) File {
	f.Outcome, f.err, f.Reason = outcome, err, err.Error()
	return f
}

func (f File) left(outcome Outcome, format string, args ...any) File {
	f.Outcome, f.Reason = outcome, fmt.Sprintf(format, args...)
	return f
}

// A Summary is what a run did.
type Summary struct {
	// Files leaves out those that are only counted in AlreadyIn.
	Files     []File `json:"files"`
	AlreadyIn int    `json:"already_in"`
}

// add reports whether the file is news.
func (s *Summary) add(file File) bool {
	if file.Outcome == In {
		s.AlreadyIn++
	}
	if file.Outcome == vanished || file.Outcome == In && file.ArchivedAs == "" && file.err == nil {
		return false
	}
	s.Files = append(s.Files, file)
	return true
}

// Count counts the files that are news and have an outcome.
func (s Summary) Count(outcome Outcome) (count int) {
	for _, file := range s.Files {
		if file.Outcome == outcome {
			count++
		}
	}
	return count
}

// Total adds up the files' counts. Its ids are those of the first load that went
// wrong, or else of the first with rejects, or else of the last.
func (s Summary) Total() (total Instance) {
	var chosen File
	for _, f := range s.Files {
		total.Read, total.Written, total.Filtered, total.Rejected = total.Read+f.Read, total.Written+f.Written, total.Filtered+f.Filtered, total.Rejected+f.Rejected
		if f.Execution != 0 && !chosen.IsTrouble() && (f.Outcome.isOutstanding() || chosen.Rejected == 0) {
			chosen = f
		}
	}
	total.Instance, total.Execution = chosen.Instance.Instance, chosen.Execution
	return total
}

// troubles says each thing that went wrong once, however many files it befell.
func (s Summary) troubles() (lines []string) {
	var firsts []File
	counts := map[string]int{}
	for _, f := range s.Files {
		if !f.IsTrouble() {
			continue
		}
		if counts[f.Reason]++; counts[f.Reason] == 1 {
			firsts = append(firsts, f)
		}
	}
	for _, f := range firsts {
		switch path := strings.ReplaceAll(f.Path, "\n", `\n`); {
		case counts[f.Reason] > 1:
			lines = append(lines, fmt.Sprintf("%s and %d more: %s", path, counts[f.Reason]-1, f.Reason))
		case strings.Contains(f.Reason, f.Path):
			lines = append(lines, f.Reason)
		default:
			lines = append(lines, path+": "+f.Reason)
		}
	}
	return lines
}

// err names the files that went wrong. It is a refusal only if nothing was written.
func (s Summary) err() error {
	const shown = 10
	var mark error
	failed := false
	for _, f := range s.Files {
		failed = failed || f.Outcome == Loaded || f.IsTrouble() && f.Outcome != Refused && f.Outcome != Running
		if !f.IsTrouble() {
			continue
		}
		switch {
		case f.Outcome == Running:
		case errors.Is(f.err, errs.ErrUsage) && !errors.Is(mark, errs.ErrRefused):
			mark = errs.ErrUsage
		default:
			mark = errs.ErrRefused
		}
	}
	lines := s.troubles()
	if len(lines) == 0 {
		return nil
	}
	if count := len(lines); count > shown {
		lines = append(lines[:shown], fmt.Sprintf("and %d more; --json lists them all", count-shown))
	}
	if held := s.Count(Held); held > 0 {
		lines = append(lines, fmt.Sprintf("An upsert takes its files in order, so the later ones (%d) wait.", held))
	}
	err := errors.New(strings.Join(lines, "\n"))
	switch {
	case mark == nil:
		return errs.Mark(errs.ErrRunning, err)
	case failed:
		return err
	}
	return errs.Mark(mark, err)
}
