// Package rejectfile saves rejected records under their original headers, so
// that they can be fixed and loaded.
package rejectfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/local"
)

// maxFiles bounds the files that are open at once.
const maxFiles = 200

// File is one saved file.
type File struct {
	Path    string `json:"path"`
	Records int64  `json:"records"`
	// Flags, if there are any, make a load read it as its records were read.
	Flags string `json:"flags,omitempty"`
}

// Saver saves one instance's rejects.
type Saver struct {
	// Path is the file to write. Records of another step, or with another header or
	// dialect, cannot be loaded with the first and go beside it: bad.csv, bad-2.csv.
	Path string
	// Keep are files that must not be replaced.
	Keep []string
	// Header is what the file holds if there are no rejects.
	Header []byte
	// Sources are the headers of the files that were read, by name.
	Sources map[string]chunk.Header
}

// pending is a file that is being written.
type pending struct {
	File
	content
	draft *local.Draft
}

// Save writes every file in full before any takes its name.
func (s Saver) Save(rejects iter.Seq2[ledger.Rejected, error]) (files []File, err error) {
	var open []*pending
	sources := s.dialects()
	defer func() {
		for _, p := range open {
			_ = p.draft.Discard() // it fails for one that was published
		}
	}()
	find := func(wanted shape) (*pending, error) {
		if at := slices.IndexFunc(open, func(p *pending) bool { return p.shape == wanted }); at >= 0 {
			return open[at], nil
		}
		p, err := s.begin(len(open)+1, wanted)
		if err == nil {
			open = append(open, p)
		}
		return p, err
	}
	for r, err := range rejects {
		if err != nil {
			return nil, err
		}
		p, err := find(sources.shapeOf(r))
		if err != nil {
			return nil, err
		}
		p.Records++
		p.write(p.draft.Writer, r.Record)
	}
	if len(open) == 0 {
		if _, err := find(shape{header: string(s.Header)}); err != nil {
			return nil, err
		}
	}
	for _, p := range open {
		if err := p.draft.Close(); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", p.Path, err)
		}
	}
	for _, p := range open {
		if err := local.Publish(p.draft.Path(), p.Path); err != nil {
			return files, err
		}
		p.Flags = p.flags()
		files = append(files, p.File)
	}
	return files, nil
}

func (s Saver) begin(number int, of shape) (p *pending, err error) {
	p = &pending{File: File{Path: s.Path}, content: content{shape: of}}
	if number > maxFiles {
		return nil, fmt.Errorf("the rejects come under more than %d different headers; read them with --json", maxFiles)
	}
	if extension := filepath.Ext(s.Path); number > 1 {
		p.Path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(s.Path, extension), number, extension)
	}
	if err := s.checkReplaceable(p.Path); err != nil {
		return nil, errs.Refuse(err)
	}
	hidden := filepath.Join(filepath.Dir(p.Path), ".rejects-"+rand.Text())
	if p.draft, err = local.CreateDraft(hidden); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", p.Path, errors.Unwrap(err))
	}
	if of.header != "" {
		p.write(p.draft.Writer, []byte(of.header))
	}
	return p, nil
}

func (s Saver) checkReplaceable(path string) error {
	existing, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to replace, or writing will say why not
	}
	for _, kept := range s.Keep {
		if info, err := os.Stat(kept); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("%s is the job's own input, output or database; give --out another name", path)
		}
	}
	if link, err := os.Lstat(path); err != nil || !link.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; give --out another name, or - for standard output", path)
	}
	return nil
}

// Stream writes rejects that all have one header, and returns their [File.Flags].
func (s Saver) Stream(w io.Writer, rejects iter.Seq2[ledger.Rejected, error]) (flags string, err error) {
	out, sources := bufio.NewWriter(w), s.dialects()
	var all content
	first := true
	for r, err := range rejects {
		switch this := sources.shapeOf(r); {
		case err != nil:
			return "", err
		case first:
			if all.shape, first = this, false; len(r.Header) > 0 {
				all.write(out, r.Header)
			}
		case all.shape != this:
			return "", errors.New("the rejects come from several steps, or under several headers or dialects, or some are fragments; give --out a file's name, and each gets its own")
		}
		all.write(out, r.Record)
	}
	return all.flags(), out.Flush()
}
