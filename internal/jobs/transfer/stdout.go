package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
)

// Stdout is the value of --out that means standard output.
const Stdout = "-"

// A Spool holds an export to standard output, which cannot be taken back, in a private
// file. It is printed once the job is complete, so a failure prints nothing, and a slow
// reader holds no transaction open. Each launch must start its step afresh.
type Spool struct{ folder atomic.Pointer[string] }

const spoolFile = "stdout"

// reserve returns the file's path, and clears away what killed executions have left.
func (s *Spool) reserve(step string) (string, error) {
	if s == nil {
		return "", errs.Usage(errors.New("only the export command writes to standard output; give --out a file's path"))
	}
	if s.folder.Load() == nil {
		prefix := "tranche-" + step + "-"
		left, _ := filepath.Glob(filepath.Join(os.TempDir(), prefix+"*"))
		for _, folder := range left {
			_ = os.RemoveAll(folder)
		}
		folder, err := os.MkdirTemp("", prefix)
		if err != nil {
			return "", fmt.Errorf("the output needs a temporary folder, which TMPDIR names: %w", err)
		}
		s.folder.Store(&folder)
	}
	return filepath.Join(*s.folder.Load(), spoolFile), nil
}

// Print writes the finished export.
func (s *Spool) Print(out io.Writer) error {
	folder := s.folder.Load()
	if folder == nil {
		return errors.New("the rows went with the process that read them; run the export again")
	}
	file, err := os.Open(filepath.Join(*folder, spoolFile))
	if err != nil {
		return err
	}
	defer file.Close()
	s.Remove() // so that a kill leaves nothing, where an open file can be deleted
	if n, err := io.Copy(out, file); err != nil {
		return fmt.Errorf("standard output took only the first %s bytes, so discard them and run the export again: %w", humanize.Comma(n), err)
	}
	return nil
}

// Remove deletes whatever it holds.
func (s *Spool) Remove() {
	if folder := s.folder.Load(); folder != nil {
		_ = os.RemoveAll(*folder) // it is in the temporary folder
	}
}

// spoolSink is the sink of an export to standard output.
type spoolSink struct {
	fileSink
	spool *Spool
}

func (s spoolSink) Check(ctx context.Context, step *chunk.Control) (err error) {
	if s.Path, err = s.spool.reserve(step.StepID); err != nil {
		return err
	}
	return s.fileSink.Check(ctx, step)
}

func (s spoolSink) Prepare(ctx context.Context, step *chunk.Control) (err error) {
	if s.Path, err = s.spool.reserve(step.StepID); err != nil {
		return err
	}
	return s.fileSink.Prepare(ctx, step)
}
