package file

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const bufferSize = 256 << 10

var errLost = errors.New("the unfinished file is missing or damaged; run the job again to write it anew")

// content identifies the bytes that were written to it.
type content struct {
	Length int64  `json:"length"`
	Sum    uint32 `json:"sum"`
}

func (c *content) Write(p []byte) (int, error) {
	c.Length += int64(len(p))
	c.Sum = crc32.Update(c.Sum, crc32.IEEETable, p)
	return len(p), nil
}

// Temporary files are hidden, and beside the real one so that a rename works.
func (s state) temporaryPrefix() string { return ".tranche-" + s.StepID + "." }

func (s state) temporaryFor(execution int64) string {
	return filepath.Join(filepath.Dir(s.Path), s.temporaryPrefix()+strconv.FormatInt(execution, 10)+".tmp")
}

// removeEarlier clears away the files of earlier executions, as far as it can.
// It spares later ones, in case this manager has been replaced.
func (s state) removeEarlier(execution int64) {
	folder := filepath.Dir(s.Path)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), s.temporaryPrefix())
		number, _, _ := strings.Cut(rest, ".")
		path := filepath.Join(folder, entry.Name())
		if n, err := strconv.ParseInt(number, 10, 64); ours && err == nil && n < execution && path != s.Temporary {
			_ = os.Remove(path)
		}
	}
}

// create makes a durable file, with the permissions of the one it will replace.
func (s state) create(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", s.Path, err)
	}
	if old, err := os.Stat(s.Path); err == nil {
		_ = file.Chmod(old.Mode().Perm() | 0o600) // not every file system has modes
	}
	buffered := bufio.NewWriterSize(file, bufferSize)
	if err := errors.Join(fill(buffered), buffered.Flush(), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	syncFolder(path)
	return nil
}

// syncFolder makes a file's name durable, where the system can.
func syncFolder(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close())
	}
}

// An appender adds to the temporary file, which it opens at the first write.
type appender struct {
	state *state
	file  *os.File
	out   *bufio.Writer
}

func (a *appender) Write(p []byte) (_ int, err error) {
	if a.file == nil {
		if a.file, err = a.state.openAtEnd(); err != nil {
			return 0, err
		}
		a.out = bufio.NewWriterSize(io.MultiWriter(a.file, &a.state.Content), bufferSize)
	}
	return a.out.Write(p)
}

func (a *appender) close() error {
	if a.file == nil {
		return nil
	}
	return errors.Join(a.out.Flush(), a.file.Sync(), a.file.Close())
}

// openAtEnd drops whatever a checkpoint that did not commit has left.
func (s state) openAtEnd() (*os.File, error) {
	info, err := os.Stat(s.Temporary)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < s.Content.Length {
		return nil, errLost
	}
	if err := os.Truncate(s.Temporary, s.Content.Length); err != nil {
		return nil, err
	}
	return os.OpenFile(s.Temporary, os.O_WRONLY|os.O_APPEND, 0)
}

// copyContent copies the content to out, and verifies it. If the temporary file
// is gone, a Finish that did not commit may have put it in place.
func (s state) copyContent(out io.Writer) error {
	file, err := os.Open(s.Temporary)
	if errors.Is(err, fs.ErrNotExist) {
		return s.copyPublished(out)
	} else if err != nil {
		return err
	}
	defer file.Close()
	return s.copyVerified(out, io.LimitReader(file, s.Content.Length))
}

func (s state) copyPublished(out io.Writer) error {
	file, err := os.Open(s.Path)
	if err != nil {
		return errLost
	}
	defer file.Close()
	in, err := decompress(compressionOf(s.Path), file)
	if err != nil {
		return errLost
	}
	defer in.Close()
	if err := s.copyVerified(out, io.LimitReader(in, s.Content.Length+1)); err != nil {
		return fmt.Errorf("%w: %w", errLost, err)
	}
	return nil
}

func (s state) copyVerified(out io.Writer, in io.Reader) error {
	var found content
	if _, err := io.Copy(io.MultiWriter(out, &found), in); err != nil {
		return err
	}
	if found != s.Content {
		return errLost
	}
	return nil
}

// publish puts the file in place, unless it is there already. Compressing only
// now keeps the bytes independent of chunks and restarts.
func (s state) publish(ctx context.Context) error {
	if _, err := os.Stat(s.Temporary); errors.Is(err, fs.ErrNotExist) {
		return s.copyPublished(io.Discard)
	}
	finished := s.Temporary + compressionOf(s.Path)
	if finished == s.Temporary {
		file, err := s.openAtEnd()
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	} else if err := s.create(finished, s.compressContent); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil { // the fence may have been lost meanwhile
		return err
	}
	if err := os.Rename(finished, s.Path); err != nil {
		return err
	}
	syncFolder(s.Path)
	if finished != s.Temporary {
		return os.Remove(s.Temporary)
	}
	return nil
}

// compressionOf returns the end of path that names a compression, if any.
func compressionOf(path string) string {
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".gz", ".zst", ".zstd":
		return extension
	default:
		return ""
	}
}

func (s state) compressContent(file io.Writer) (err error) {
	var out io.WriteCloser
	if compressionOf(s.Path) == ".gz" {
		out = gzip.NewWriter(file)
	} else if out, err = zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)); err != nil {
		return err
	}
	return errors.Join(s.copyContent(out), out.Close())
}

func decompress(compression string, file io.Reader) (io.ReadCloser, error) {
	switch compression {
	case "":
		return io.NopCloser(file), nil
	case ".gz":
		return gzip.NewReader(file)
	}
	decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
