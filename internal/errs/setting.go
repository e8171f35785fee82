package errs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs/shell"
)

// A Setting is an option that an error's advice refers to. The command has it as
// a flag, and the Go readers as a field.
type Setting struct{ Flag, Field string }

func (s Setting) String() string { return s.Flag }

// With returns the setting with a value, which the flag has as a shell takes it.
func (s Setting) With(value string) Setting {
	word := shell.Word(value)
	if word != value {
		value = strconv.Quote(value)
	}
	return Setting{s.Flag + " " + word, s.Field + " " + value}
}

// The settings for reading text.
var (
	Columns    = Setting{"--columns", "Columns"}
	Comment    = Setting{"--comment", "Comment"}
	Currency   = Setting{"--currency", "Currency"}
	Escape     = Setting{"--escape", "Escape"}
	Flatten    = Setting{"--flatten", "Flatten"}
	Null       = Setting{"--null", "Null"}
	Root       = Setting{"--root", "Root"}
	Timezone   = Setting{"--timezone", "Timezone"}
	DateFormat = Setting{"--date-format", "DateFormat"}
	Decimal    = Setting{"--decimal", "Decimal"}
	Delimiter  = Setting{"--delimiter", "Delimiter"}
	Encoding   = Setting{"--encoding", "Encoding"}
	JSONLines  = Setting{"--format jsonl", "Lines"}
	NoHeader   = Setting{"--no-header", "NoHeader"}
	NoQuotes   = Setting{"--no-quotes", "NoQuotes"}
	NoTitles   = Setting{"--skip-lines 0", "SkipLines -1"}
	PadRows    = Setting{"--pad-rows", "PadRows"}
	Sheet      = Setting{"--sheet", "Sheet"}
	SkipFooter = Setting{"--skip-footer", "SkipFooter"}
	SkipLines  = Setting{"--skip-lines", "SkipLines"}
)

// The settings that only writing has.
var (
	BOM            = Setting{"--bom", "BOM"}
	EscapeFormulas = Setting{"--escape-formulas", "EscapeFormulas"}
)

// settingError keeps its arguments, so that it can be worded again.
type settingError struct {
	error
	format string
	args   []any
}

func (e *settingError) Unwrap() error { return e.error }

// Errorf is [fmt.Errorf] for a message that has a [Setting] among its arguments.
// The error names it as a flag, unless it goes through [WithFieldNames].
func Errorf(format string, args ...any) error {
	return &settingError{fmt.Errorf(format, args...), format, slices.Clone(args)}
}

// NamesSetting reports whether err has advice that refers to a [Setting].
func NamesSetting(err error) bool {
	_, names := errors.AsType[*settingError](err)
	return names
}

type fieldNames struct{ error }

func (f fieldNames) Error() string { return wordWithFields(f.error) }
func (f fieldNames) Unwrap() error { return f.error }

// WithFieldNames returns err as a Go program should see it: with each [Setting]
// named as a field.
func WithFieldNames(err error) error {
	if !NamesSetting(err) {
		return err
	}
	return fieldNames{err}
}

func wordWithFields(err error) string {
	switch e := err.(type) { //nolint:errorlint // each link of the chain is worded in turn
	case *settingError:
		args := slices.Clone(e.args)
		for i, arg := range args {
			switch arg := arg.(type) {
			case Setting:
				args[i] = arg.Field
			case error:
				args[i] = WithFieldNames(arg)
			}
		}
		return fmt.Errorf(e.format, args...).Error()
	case fieldNames:
		return e.Error()
	}
	// Any other wrapper has put its own words around its cause's.
	if cause, found := errors.AsType[*settingError](err); found {
		if before, after, quoted := strings.Cut(err.Error(), cause.Error()); quoted {
			return before + wordWithFields(cause) + after
		}
	}
	return err.Error()
}
