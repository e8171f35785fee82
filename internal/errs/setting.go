package errs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs/shell"
)

// A Setting is what an error's advice refers to, in two wordings. The command has it as
// a flag or a command, and a Go program as a field or a method.
type Setting struct{ Flag, Field string }

func (s Setting) String() string { return s.Flag }

// FieldIfOther returns Field, or "" if that is the same as Flag and so need not be stored.
func (s Setting) FieldIfOther() string {
	if s.Field == s.Flag {
		return ""
	}
	return s.Field
}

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

// The settings of a repository and a launch.
var (
	DB           = Setting{"--db", "jobrepo.Config.DB"}
	Target       = Setting{"--target", "jobrepo.Config.Target"}
	MetaSchema   = Setting{"--meta-schema", "jobrepo.Config.MetaSchema"}
	NoCreate     = Setting{"--no-create", "jobrepo.Config.NoCreate"}
	RunID        = Setting{"--run-id", "Config.RunID"}
	Again        = Setting{"--again", "Config.Again"}
	AddAgain     = Setting{"add --again", "set Config.Again"}
	SkipLimit    = Setting{"--skip-limit", "SkipLimit"}
	ChunkSize    = Setting{"--chunk-size", "ChunkSize"}
	ChunkTimeout = Setting{"--chunk-timeout", "Tuning.ChunkTimeout"}
	RetryLimit   = Setting{"--retry-limit", "Tuning.RetryLimit"}
	StallTimeout = Setting{"--stall-timeout", "Tuning.StallTimeout"}
	TaskTimeout  = Setting{"--task-timeout", "Tuning.TaskTimeout"}
	WorkersRead  = Setting{"--workers-read", "Tuning.WorkersRead"}
)

// What to do next.
var (
	RunSame      = Setting{"run the same command", "run the job again"}
	RunSameAgain = Setting{"run the same command again", "run the job again"}
	StartAfresh  = Setting{`start afresh with "abandon"`, "start afresh with Repo.Abandon"}
	GiveUp       = Setting{"give the instance up with 'abandon'", "give the instance up with Repo.Abandon"}
)

// Abandon is how to abandon an execution.
func Abandon(execution int64) Setting {
	return Setting{fmt.Sprintf("'abandon %d'", execution), fmt.Sprintf("Repo.Abandon of execution %d", execution)}
}

// Restart is how to restart an execution by its id.
func Restart(execution int64) Setting {
	return Setting{fmt.Sprintf("'restart %d'", execution), fmt.Sprintf("restart.Config of execution %d", execution)}
}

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

// Sprintf is [Errorf] for a text that is not an error.
func Sprintf(format string, args ...any) Setting { return TextOf(Errorf(format, args...)) }

// TextOf returns both of an error's wordings, for where its chain must not or cannot go.
func TextOf(err error) Setting { return Setting{err.Error(), fieldText(err)} }

// twoWordings is an error that knows how it reads with each [Setting] as a field.
type twoWordings interface {
	error
	FieldText() string
}

func (e *settingError) FieldText() string {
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
}

// NamesSetting reports whether err may have advice that refers to a [Setting].
func NamesSetting(err error) bool {
	_, names := errors.AsType[twoWordings](err)
	return names
}

type fieldNames struct{ error }

func (f fieldNames) Error() string     { return fieldText(f.error) }
func (f fieldNames) FieldText() string { return f.Error() }
func (f fieldNames) Unwrap() error     { return f.error }

// WithFieldNames returns err as a Go program should see it: with each [Setting]
// named as a field.
func WithFieldNames(err error) error {
	if !NamesSetting(err) {
		return err
	}
	return fieldNames{err}
}

//nolint:errorlint // each link of the chain is worded in turn
func fieldText(err error) string {
	var causes []error
	switch e := err.(type) {
	case twoWordings:
		return e.FieldText()
	case interface{ Unwrap() error }:
		causes = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = e.Unwrap()
	}
	// Any other wrapper has put its own words around its causes'.
	done, rest := "", err.Error()
	for _, cause := range causes {
		if !NamesSetting(cause) {
			continue
		}
		if before, after, quoted := strings.Cut(rest, cause.Error()); quoted {
			done, rest = done+before+fieldText(cause), after
		}
	}
	return done + rest
}
