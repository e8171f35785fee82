// Package jobfile reads a job that is written in YAML, whose steps are commands.
//
// [Read] checks all that does not depend on the parameters' values: the YAML (node.go),
// the declarations (params.go), and each step's keys (steps.go), which are its command's
// flags (vocabulary.go). [File.Resolve] puts the values in (substitute.go), and sets
// those flags (resolve.go, commands.go). [File.Job] joins the steps into a job.
package jobfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/notify"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/errs"
)

// A File is a job's definition.
type File struct {
	// Path is as the user gave it.
	Path        string
	Name        string
	Description string
	Params      []tranche.Param

	vocabulary Vocabulary
	folder     string
	notify     entry
	steps      []step
}

var fileKeys = []string{"name", "description", "params", "defaults", "notify", "steps"}

// IsPath reports whether a word of the command line is meant as a job file.
func IsPath(word string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(word))) || filepath.Base(word) != word
}

// Read returns a file even with an error, with as much as could be read, so that the
// mistake can be reported under the job's name and to its address.
func Read(path string, vocabulary Vocabulary) (*File, error) {
	f := &File{Path: path, Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), vocabulary: vocabulary}
	text, err := readLimited(path)
	if err == nil {
		f.folder, err = filepath.Abs(filepath.Dir(path))
	}
	if err != nil {
		return f, errs.Usage(fmt.Errorf("cannot read the job file: %w", err))
	}
	return f, f.locate(f.parse(text))
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; split the job", path, maxSize>>20)
	}
	return text, err
}

func (f *File) parse(text []byte) error {
	top, err := parseYAML(text)
	if err != nil {
		return err
	}
	if top.kind != mapping {
		return mistakef(top.line, "a job file is a mapping, with its list of steps under the key \"steps\"")
	}
	if err := f.parseHead(top); err != nil {
		return err
	}
	for _, e := range top.entries {
		if !slices.Contains(fileKeys, e.key) {
			return f.misplaced(e)
		}
	}
	defaults, _ := top.get("defaults")
	if err := f.checkDefaults(defaults); err != nil {
		return err
	}
	steps, given := top.get("steps")
	if !given {
		return mistakef(top.line, "the file has no key \"steps\"; list the job's steps under it")
	}
	f.steps, err = (&stepParser{File: f}).parse(steps, defaults.value.entries)
	return err
}

// parseHead reads what says whom to tell of a mistake further on.
func (f *File) parseHead(top node) (err error) {
	name, named := top.get("name")
	if named {
		text, err := name.text()
		if err != nil {
			return err
		}
		f.Name = text
	}
	switch line := max(name.line, 1); {
	case !graph.ValidName(f.Name):
		return mistakef(line, "the job's name must be 1 to 100 printable characters; set the key \"name\"")
	case slices.Contains(f.vocabulary.JobNames, f.Name):
		return mistakef(line, "this program has a job named %s; set the key \"name\" to another", f.Name)
	}
	if e, given := top.get("description"); given {
		f.Description, err = e.text()
	}
	if e, given := top.get("params"); given && err == nil {
		err = f.parseParams(e)
	}
	if e, given := top.get("notify"); given && err == nil {
		if _, err = e.text(); err == nil {
			err = f.checkReferences(e, e.value.text)
		}
		if err == nil {
			f.notify = e
		}
	}
	return err
}

// misplaced explains a key that the top of a file does not have.
func (f *File) misplaced(e entry) error {
	if slices.Contains(f.vocabulary.keys(commands...), e.key) {
		return e.mistakef("belongs to a step; for all steps, put it under \"defaults\"")
	}
	return f.unknownKey(e, "a job file", fileKeys)
}

func (f *File) checkDefaults(section entry) error {
	if section.key != "" && section.value.kind != mapping && !section.value.blank {
		return section.mistakef("takes keys for the steps, such as {skip-limit: 10}")
	}
	return f.checkKeys(section.value, `"defaults"`, f.vocabulary.keys(commands...))
}

// Notify returns the file's address for the result, or "". It needs only the parameters
// that the address has, so that the lack of another can be told.
func (f *File) Notify(given map[string]string) (string, error) {
	r := resolver{File: f, values: map[string]string{}, pasted: new(int)}
	for _, p := range f.Params {
		if value, has := given[p.Name]; has {
			r.values[p.Name] = value
		} else if p.Default != "" {
			r.values[p.Name] = p.Default
		}
	}
	address, err := r.substitute(f.notify, f.notify.value.text)
	switch {
	case errors.Is(err, errNoValue):
		return "", nil
	case err == nil && address != "" && !notify.ValidURL(address):
		return "", f.locate(f.notify.mistakef("takes a URL that starts with http:// or https://"))
	}
	return address, f.locate(err)
}
