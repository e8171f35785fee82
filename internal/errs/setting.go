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
type Setting struct {
	Flag, Field string
	ofLaunch    bool
}

// OfLaunch returns a setting whose wording depends on who runs the job, not on who wrote it.
func OfLaunch(flag, field string) Setting { return Setting{flag, field, true} }

func (s Setting) String() string { return s.Flag }

// For returns the wording for a Go program, or else the command's.
func (s Setting) For(inGo bool) string {
	if inGo {
		return s.Field
	}
	return s.Flag
}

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
	return Setting{s.Flag + " " + word, s.Field + " " + value, s.ofLaunch}
}

// The settings for reading text.
var (
	Columns    = Setting{Flag: "--columns", Field: "Columns"}
	Comment    = Setting{Flag: "--comment", Field: "Comment"}
	Currency   = Setting{Flag: "--currency", Field: "Currency"}
	Escape     = Setting{Flag: "--escape", Field: "Escape"}
	Flatten    = Setting{Flag: "--flatten", Field: "Flatten"}
	Null       = Setting{Flag: "--null", Field: "Null"}
	Root       = Setting{Flag: "--root", Field: "Root"}
	Timezone   = Setting{Flag: "--timezone", Field: "Timezone"}
	DateFormat = Setting{Flag: "--date-format", Field: "DateFormat"}
	Decimal    = Setting{Flag: "--decimal", Field: "Decimal"}
	Delimiter  = Setting{Flag: "--delimiter", Field: "Delimiter"}
	Encoding   = Setting{Flag: "--encoding", Field: "Encoding"}
	JSONLines  = Setting{Flag: "--format jsonl", Field: "Lines"}
	NoHeader   = Setting{Flag: "--no-header", Field: "NoHeader"}
	NoQuotes   = Setting{Flag: "--no-quotes", Field: "NoQuotes"}
	NoTitles   = Setting{Flag: "--skip-lines 0", Field: "SkipLines -1"}
	PadRows    = Setting{Flag: "--pad-rows", Field: "PadRows"}
	Sheet      = Setting{Flag: "--sheet", Field: "Sheet"}
	SkipFooter = Setting{Flag: "--skip-footer", Field: "SkipFooter"}
	SkipLines  = Setting{Flag: "--skip-lines", Field: "SkipLines"}
)

// The settings that only writing has.
var (
	BOM            = Setting{Flag: "--bom", Field: "BOM"}
	EscapeFormulas = Setting{Flag: "--escape-formulas", Field: "EscapeFormulas"}
)

// The settings of a repository and a launch.
var (
	DB           = OfLaunch("--db", "jobrepo.Config.DB")
	Target       = OfLaunch("--target", "jobrepo.Config.Target")
	MetaSchema   = OfLaunch("--meta-schema", "jobrepo.Config.MetaSchema")
	NoCreate     = OfLaunch("--no-create", "jobrepo.Config.NoCreate")
	RunID        = OfLaunch("--run-id", "Config.RunID")
	Again        = OfLaunch("--again", "Config.Again")
	AddAgain     = OfLaunch("add --again", "set Config.Again")
	SkipLimit    = OfLaunch("--skip-limit", "SkipLimit")
	ChunkSize    = OfLaunch("--chunk-size", "ChunkSize")
	ChunkTimeout = OfLaunch("--chunk-timeout", "Tuning.ChunkTimeout")
	RetryLimit   = OfLaunch("--retry-limit", "Tuning.RetryLimit")
	StallTimeout = OfLaunch("--stall-timeout", "Tuning.StallTimeout")
	TaskTimeout  = OfLaunch("--task-timeout", "Tuning.TaskTimeout")
	WorkersRead  = OfLaunch("--workers-read", "Tuning.WorkersRead")
)

// What to do next.
var (
	RunSame      = OfLaunch("run the same command", "run the job again")
	RunSameAgain = OfLaunch("run the same command again", "run the job again")
	StartAfresh  = OfLaunch(`start afresh with "abandon"`, "start afresh with Repo.Abandon")
	GiveUp       = OfLaunch("give the instance up with 'abandon'", "give the instance up with Repo.Abandon")
)

// Abandon is how to abandon an execution.
func Abandon(execution int64) Setting {
	return OfLaunch(fmt.Sprintf("'abandon %d'", execution), fmt.Sprintf("Repo.Abandon of execution %d", execution))
}

// Restart is how to restart an execution by its id.
func Restart(execution int64) Setting {
	return OfLaunch(fmt.Sprintf("'restart %d'", execution), fmt.Sprintf("restart.Config of execution %d", execution))
}

// settingError keeps its arguments, so that it can be worded again.
type settingError struct {
	error
	format string
	args   []any
}

func (e *settingError) Unwrap() error { return e.error }

// Errorf is [fmt.Errorf] for a message that has a [Setting] among its arguments.
// The error names it as a flag, unless it goes through [WithFieldNames] or [ForLibrary].
func Errorf(format string, args ...any) error {
	return &settingError{fmt.Errorf(format, args...), format, slices.Clone(args)}
}

// Sprintf is [Errorf] for a text that is not an error.
func Sprintf(format string, args ...any) Setting { return TextOf(Errorf(format, args...)) }

// TextOf returns both of an error's wordings, for where its chain must not or cannot go.
func TextOf(err error) Setting { return OfLaunch(err.Error(), fieldText(err, true)) }

// twoWordings is an error that knows how it reads with each [Setting] as a field.
type twoWordings interface {
	error
	FieldText() string
}

func (e *settingError) FieldText() string { return e.withFields(true) }

func (e *settingError) withFields(ofLaunch bool) string {
	args := slices.Clone(e.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Setting:
			if ofLaunch || !arg.ofLaunch {
				args[i] = arg.Field
			}
		case error:
			args[i] = nameFields(arg, ofLaunch)
		}
	}
	return fmt.Errorf(e.format, args...).Error()
}

// NamesSetting reports whether err may have advice that refers to a [Setting].
func NamesSetting(err error) bool {
	_, names := errors.AsType[twoWordings](err)
	return names
}

type fieldNames struct {
	error
	ofLaunch bool
}

func (f fieldNames) Error() string { return fieldText(f.error, f.ofLaunch) }
func (f fieldNames) Unwrap() error { return f.error }

// WithFieldNames returns err as a job's reader or writer in Go should: with its own settings
// named as fields. Those [OfLaunch] stay, as the command may be running the job.
func WithFieldNames(err error) error { return nameFields(err, false) }

func nameFields(err error, ofLaunch bool) error {
	if !NamesSetting(err) {
		return err
	}
	return fieldNames{err, ofLaunch}
}

//nolint:errorlint // each link of the chain is worded in turn
func fieldText(err error, ofLaunch bool) string {
	var causes []error
	switch e := err.(type) {
	case fieldNames:
		return fieldText(e.error, ofLaunch || e.ofLaunch)
	case *settingError:
		return e.withFields(ofLaunch)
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
			done, rest = done+before+fieldText(cause, ofLaunch), after
		}
	}
	return done + rest
}
