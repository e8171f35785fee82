package jobfile

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/urlname"
)

// A Step is one of a file's, with the parameters' values put in.
type Step struct {
	Kind Kind
	Line int
	// Origin has its name, and tells whether it has been edited since it ran.
	Origin ledger.Origin
	// Command is empty for a Parallel or a Sequence.
	Command tableset.Command
	// Args are for the :names in its SQL.
	Args  script.Args
	Steps []Step
}

// All yields the steps, each followed by those in it.
func All(steps []Step) iter.Seq[Step] {
	var flat []Step
	for _, s := range steps {
		flat = slices.AppendSeq(append(flat, s), All(s.Steps))
	}
	return slices.Values(flat)
}

// Resolve returns the file's steps for these values of its parameters.
func (f *File) Resolve(values param.Values) ([]Step, error) {
	r := resolver{File: f, values: values.Storable(), pasted: new(int)}
	maps.Copy(r.values, values.WithRole(param.Secret))
	steps, err := r.resolveAll(f.steps)
	new(earlierSQL).note(steps)
	return steps, f.locate(err)
}

type resolver struct {
	*File
	values map[string]string
	// pasted counts the bytes put in for ${name}, as a long default could be used all over a file.
	pasted *int
}

func (r resolver) resolveAll(written []step) (steps []Step, err error) {
	for _, s := range written {
		resolved, err := r.resolve(s)
		if err != nil {
			return nil, r.blame(s, err)
		}
		if resolved.Steps, err = r.resolveAll(s.steps); err != nil {
			return nil, err
		}
		switch s.kind {
		case Atomic:
			err = checkMembers(resolved.Steps, s.steps)
		case Parallel:
			err = checkBranches(resolved.Steps)
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, resolved)
	}
	return steps, nil
}

// resolve leaves out the steps that are in s.
func (r resolver) resolve(s step) (Step, error) {
	resolved := Step{Kind: s.kind, Line: s.line, Origin: ledger.Origin{Name: s.name, Digest: r.digest(s)}}
	if s.kind == Parallel || s.kind == Sequence {
		return resolved, nil
	}
	flags, collect := r.vocabulary.newFlags(s.kind)
	var scripts []string
	for _, e := range s.keys {
		texts, err := r.texts(s.kind, e)
		if err == nil {
			err = setFlag(flags, e, texts)
		}
		if err != nil {
			return resolved, err
		}
		if languageOf(e.key) == sql {
			scripts = append(scripts, texts...)
		}
	}
	resolved.Args = r.bindings(scripts...)
	err := r.bind(&resolved, collect())
	return resolved, err
}

// texts returns a key's values, without those that are only a parameter that has none.
func (r resolver) texts(k Kind, e entry) (texts []string, err error) {
	values, _ := e.values() // checkValues has seen to that
	declared, _ := r.vocabulary.param(k, e.key)
	for _, value := range values {
		text, err := r.substitute(value, value.value.text)
		switch {
		case errors.Is(err, errNoValue):
		case err != nil:
			return nil, err
		case declared.Type == tranche.Path:
			for path := range strings.SplitSeq(text, "\n") {
				texts = append(texts, r.resolvePath(path))
			}
		case e.key == "from":
			texts = append(texts, r.resolveDatabase(value, text))
		default:
			texts = append(texts, text)
		}
	}
	return texts, nil
}

// setFlag gives a flag the values as a command line would.
func setFlag(flags *pflag.FlagSet, e entry, texts []string) (err error) {
	kind := flags.Lookup(e.key).Value.Type()
	switch {
	case len(texts) == 0:
		return nil
	case isCommaList(e.key) && e.value.kind == list:
		texts = []string{joinWithCommas(texts)}
	case kind != "stringArray" && (e.value.kind != scalar || len(texts) > 1):
		return e.mistakef("takes one value; put quotes around one that starts with [ or {")
	}
	for _, text := range texts {
		if text, err = asFlagValue(e, kind, text); err != nil {
			return err
		}
		if flags.Set(e.key, text) != nil {
			return e.mistakef("takes %s, not %q", map[string]string{"duration": "a length of time like 30s or 6h", "float64": "a number"}[kind], text)
		}
	}
	return nil
}

func asFlagValue(e entry, kind, text string) (string, error) {
	switch {
	case kind == "bool":
		on, err := parseBool(e, text)
		return strconv.FormatBool(on), err
	case kind == "int" || kind == "int64":
		n, err := strconv.ParseInt(text, 10, 64) // to a flag, 010 is 8
		if err != nil {
			return "", e.mistakef("takes a whole number, not %q", text)
		}
		return strconv.FormatInt(n, 10), nil
	case kind == "stringArray" && languageOf(e.key) != sql && strings.Contains(text, "\n"):
		return "", e.mistakef("takes each value on one line; for several, write a list")
	}
	return text, nil
}

func joinWithCommas(items []string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{items}) // into memory
	return strings.TrimSuffix(line.String(), "\n")
}

// digest covers the keys that decide what a step leaves, as they are written. The
// address of its source may change, as after a failover, and so may a signature.
func (r resolver) digest(s step) string {
	var parts []string
	for _, e := range s.keys {
		if p, _ := r.vocabulary.param(s.kind, e.key); p.Name != "" && p.Role != tranche.Tuning && p.Role != tranche.Secret {
			values, _ := e.values() // checkValues has seen to that
			for i, value := range values {
				text := value.value.text
				if p.Type == tranche.Path {
					text = urlname.Of(text)
				}
				parts = append(parts, fmt.Sprintf("%s %d %q", e.key, i, text))
			}
		}
	}
	for _, inner := range s.steps {
		parts = append(parts, r.digest(inner))
	}
	slices.Sort(parts)
	return location.DigestOf(string(s.kind) + strings.Join(parts, "\n"))
}

var flagInMessage = regexp.MustCompile(`--([a-z][a-z-]*)`)

// blame finds the key that a command's complaint is about: the first that it names,
// or else the last without which it goes away.
func (r resolver) blame(s step, complaint error) error {
	if _, located := errors.AsType[mistake](complaint); located {
		return complaint
	}
	at := func(e entry) error { return mistakef(e.line, "key %q: %w", cmp.Or(e.written, e.key), complaint) }
	for _, match := range flagInMessage.FindAllStringSubmatch(complaint.Error(), -1) {
		if e, has := s.get(match[1]); has {
			return at(e)
		}
	}
	for i, e := range slices.Backward(s.keys) {
		fewer := s
		fewer.keys = slices.Delete(slices.Clone(s.keys), i, i+1)
		if _, err := r.resolve(fewer); err == nil || err.Error() != complaint.Error() {
			return at(e)
		}
	}
	return at(entry{key: string(s.kind), line: s.line})
}
