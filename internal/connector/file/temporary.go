package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/local"
)

var errLost = errors.New("the unfinished file is missing or damaged; run the job again to write it anew")

// Temporary files are hidden.
func (s state) temporaryPrefix() string { return ".tranche-" + s.StepID + "." }

func (s state) temporaryFor(execution int64) string {
	return filepath.Join(s.folder(), s.temporaryPrefix()+strconv.FormatInt(execution, 10)+".tmp")
}

// executionOf returns whose temporary file has that name, if it is one of the step's.
func (s state) executionOf(name string) (execution int64, ours bool) {
	rest, ours := strings.CutPrefix(name, s.temporaryPrefix())
	number, _, _ := strings.Cut(rest, ".")
	execution, err := strconv.ParseInt(number, 10, 64)
	return execution, ours && err == nil
}

// removeEarlier clears away the files of earlier executions, as far as it can.
// It spares later ones, in case this manager has been replaced.
func (s state) removeEarlier(execution int64) {
	folder := s.folder()
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if n, ours := s.executionOf(entry.Name()); ours && n < execution && path != s.Temporary {
			_ = os.Remove(path)
		}
	}
}

// create makes a durable file, with the permissions of the one it will replace.
func (s state) create(path string, fill func(io.Writer) error) error {
	if s.isUploaded() {
		_ = os.Mkdir(s.folder(), 0o700) // it may be there, and otherwise the next line tells
	}
	draft, err := local.CreateDraft(path)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", s.Path, err)
	}
	draft.CopyMode(s.Path)
	if err := errors.Join(fill(draft), draft.Close()); err != nil {
		return errors.Join(err, draft.Discard())
	}
	return nil
}

// An appender adds to the temporary file, which it opens at the first write.
type appender struct {
	state *state
	draft *local.Draft
}

func (a *appender) Write(p []byte) (_ int, err error) {
	if a.draft == nil {
		if a.draft, err = a.state.reopen(); err != nil {
			return 0, err
		}
	}
	_, _ = a.state.Content.Write(p)
	return a.draft.Write(p)
}

func (a *appender) close() error {
	if a.draft == nil {
		return nil
	}
	return a.draft.Close()
}

// reopen drops whatever a checkpoint that did not commit has left.
func (s state) reopen() (*local.Draft, error) {
	info, err := os.Stat(s.Temporary)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < s.Content.Length {
		return nil, errLost
	}
	return local.ReopenDraft(s.Temporary, s.Content.Length)
}

// copyContent copies the content to out, and verifies it. If the temporary file
// is gone, a Finish that did not commit may have put it in place.
func (s state) copyContent(ctx context.Context, out io.Writer) error {
	file, err := os.Open(s.Temporary)
	if errors.Is(err, fs.ErrNotExist) {
		return s.copyPublished(ctx, out)
	} else if err != nil {
		return err
	}
	defer file.Close()
	return s.copyVerified(out, io.LimitReader(file, s.Content.Length))
}

func (s state) copyVerified(out io.Writer, in io.Reader) error {
	var found checksum
	if _, err := io.Copy(io.MultiWriter(out, &found), in); err != nil {
		return err
	}
	if found != s.Content {
		return errLost
	}
	return nil
}

// publish puts the file in place, unless it is there already. Packing and compressing only
// now keeps the bytes independent of chunks and restarts.
func (s state) publish(ctx context.Context, step *chunk.Control) error {
	if s.frame != nil {
		return s.publishFramed(ctx, step)
	}
	if _, err := os.Stat(s.Temporary); errors.Is(err, fs.ErrNotExist) {
		return s.verifyPublished(ctx)
	}
	finished, err := s.complete(ctx)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil { // the fence may have been lost meanwhile
		return err
	}
	if s.isUploaded() {
		return s.upload(ctx, step, finished)
	}
	if finished != s.Temporary { // first, as a [Receipt] takes any that is left to mean no rename
		if err := os.Remove(s.Temporary); err != nil {
			return err
		}
	}
	return local.Publish(finished, s.Path)
}

// complete returns the path of a file with the final bytes. Unless they are packed or
// compressed, that is the temporary file itself.
func (s state) complete(ctx context.Context) (path string, err error) {
	output, err := s.Layout.output()
	if err != nil {
		return "", err
	}
	codec, extension := compression.ForFile(s.Path)
	switch {
	case output.Pack != nil:
		path = s.Temporary + "." + output.Name
		return path, s.create(path, func(file io.Writer) error { return s.pack(ctx, output, file) })
	case codec.NewWriter != nil:
		path = s.Temporary + extension
		return path, s.create(path, func(file io.Writer) error {
			out, err := codec.NewWriter(file)
			if err != nil {
				return err
			}
			return errors.Join(s.copyContent(ctx, out), out.Close())
		})
	}
	draft, err := s.reopen()
	if err != nil {
		return "", err
	}
	return s.Temporary, draft.Close()
}

func (s state) pack(ctx context.Context, output format.Output, file io.Writer) error {
	draft, err := os.Open(s.Temporary)
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := s.copyVerified(io.Discard, io.LimitReader(draft, s.Content.Length)); err != nil {
		return err
	}
	content := io.NewSectionReader(draft, 0, s.Content.Length)
	return output.Pack(ctx, file, struct {
		io.Reader
		io.Seeker
	}{driver.UntilDone(ctx, content), content}, s.Layout.options(), s.Content.stamp())
}
