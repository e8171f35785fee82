// Package param checks a job's parameters against their declarations, and
// derives from them the keys that identify a job instance.
package param

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/urlname"
)

// Type is a parameter's type.
type Type int

// The types; see package tranche.
const (
	String Type = iota
	Int
	Float
	Bool
	Date
	Time
	Path
)

func (t Type) String() string {
	return [...]string{"string", "integer", "float", "boolean", "date", "time", "path"}[t]
}

// Role is a parameter's meaning for restarts.
type Role int

// The roles; see package tranche.
const (
	Identifying Role = iota
	Shaping
	Tuning
	Secret
)

// Spec declares a parameter.
type Spec struct {
	Name     string
	Help     string
	Type     Type
	Required bool
	Default  string
	Role     Role
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)

// Validate checks a job's declarations.
func Validate(specs []Spec) error {
	seen := map[string]bool{}
	for _, spec := range specs {
		var problem string
		switch {
		case !validName.MatchString(spec.Name):
			problem = "its Name must be 1 to 100 letters, digits, dots, dashes and underscores"
		case spec.Name == RunNumber || spec.Name == RunID:
			return errs.Errorf("parameter %q: the name is taken by %s and %s", spec.Name, errs.Again, errs.RunID)
		case seen[spec.Name]:
			problem = "it is declared twice"
		case spec.Type < String || spec.Type > Path || spec.Role < Identifying || spec.Role > Secret:
			problem = "its Type or Role is unknown"
		case spec.Required && spec.Default != "":
			problem = "it cannot be Required and have a Default"
		case spec.Default != "":
			if _, err := spec.Type.canonical(spec.Default); err != nil {
				problem = "its Default " + err.Error()
			}
		}
		if problem != "" {
			return fmt.Errorf("parameter %q: %s", spec.Name, problem)
		}
		seen[spec.Name] = true
	}
	return nil
}

const localTimeLayout = "2006-01-02T15:04:05.999999999"

// canonical returns the one form of text's value, so that equal values give
// equal job keys. Its errors do not quote text, which may be a secret.
func (t Type) canonical(text string) (string, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "", errors.New("is not valid text")
	}
	switch t {
	case Int:
		n, err := strconv.ParseInt(text, 10, 64)
		return strconv.FormatInt(n, 10), explain(err, "is not an integer")
	case Float:
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return "", errors.New("is not a number")
		}
		return strconv.FormatFloat(f, 'g', -1, 64), nil
	case Bool:
		b, err := strconv.ParseBool(text)
		return strconv.FormatBool(b), explain(err, "is not true or false")
	case Date:
		_, err := time.Parse(time.DateOnly, text)
		return text, explain(err, "is not a date like 2026-01-31")
	case Time:
		return canonicalTime(text)
	case Path:
		return absolutePaths(text)
	default:
		return text, nil
	}
}

func explain(err error, problem string) error {
	if err != nil {
		return errors.New(problem)
	}
	return nil
}

func canonicalTime(text string) (string, error) {
	for _, layout := range []string{time.RFC3339Nano, localTimeLayout, "2006-01-02T15:04"} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at.UTC().Format(localTimeLayout), nil
		}
	}
	return "", errors.New("is not a time like 2026-01-31T23:59:00")
}

// notAFile matches standard input and inputs like fake:100.
var notAFile = regexp.MustCompile(`^(-|fake:[^/\\]*|)$`)

// IsFile reports whether the value of a Path names local files, and so may be relative.
func IsFile(path string) bool { return !notAFile.MatchString(path) && !urlname.IsURL(path) }

func absolutePaths(text string) (string, error) {
	paths := strings.Split(text, "\n")
	for i, path := range paths {
		if !IsFile(path) {
			paths[i] = urlname.Keep(path)
			continue
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", fmt.Errorf("cannot be made absolute: %w", err)
		}
		paths[i] = absolute
	}
	return strings.Join(paths, "\n"), nil
}
