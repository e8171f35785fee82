// Package checks surrounds a step's writing with the user's own SQL and conditions:
// --before, --after, --check, --expect-rows and --resume-within.
//
// [Options.Wrap] applies them to one table's sink (table.go), and [Options.WrapFile] to an
// export's (file.go). Tables that are published together each get [Options.WrapMember],
// and their SQL runs once, in [Around] (publish.go). The queries of --check are in query.go,
// and what makes --before run once in before.go.
package checks

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/script"
)

// The parameters' names.
const (
	Before       = "before"
	After        = "after"
	Check        = "check"
	ExpectRows   = "expect-rows"
	ResumeWithin = jobctx.ResumeWithin
	// SQLArgs holds [script.Args]. It and the rest are set by groups and job files, and are no flags.
	SQLArgs = "sql-args"
	// RefuseEmpty fails a truncate whose input has no records, unless ExpectRows allows 0.
	RefuseEmpty = "refuse-empty"
	// GroupHasBefore tells a member that its group's Before may remove the table's rows.
	GroupHasBefore = "group-has-before"
)

// Params are those of a job that writes to a table. All are for tuning, so that a wrong
// one can be fixed for the restart.
func Params() []tranche.Param {
	text := func(name, help string) tranche.Param {
		return tranche.Param{Name: name, Role: tranche.Tuning, Help: help}
	}
	return []tranche.Param{
		text(Before, "run `SQL` once, before the rows reach the table (repeatable)"),
		text(After, "run `SQL` once, when the rows are in and checked (repeatable)"),
		text(Check, "fail if the query `SQL` returns a row (repeatable)"),
		text(ExpectRows, "fail unless the rows written are in `RANGE`, such as 1000.., 10..20, or 90%..110% of the table's last run"),
		text(ResumeWithin, "start afresh if an unfinished truncate, sync or atomic write is older than `AGE`, such as 6h"),
		text(SQLArgs, "the values of the SQL's :names"),
		{Name: RefuseEmpty, Type: tranche.Bool, Role: tranche.Tuning, Help: "fail a truncate whose input has no records"},
		{Name: GroupHasBefore, Type: tranche.Bool, Role: tranche.Tuning, Help: "SQL runs before the table's group is published"},
	}
}

// FileParams are those of a job that writes to a file.
func FileParams() []tranche.Param {
	return []tranche.Param{
		{Name: ExpectRows, Role: tranche.Tuning, Help: "fail, and leave no new file, unless the rows written are in `RANGE`, such as 1000.. or 10..20"},
		{Name: ResumeWithin, Role: tranche.Tuning, Help: "start afresh if an unfinished export is older than `AGE`, such as 6h"},
	}
}

// IsSQL reports whether a parameter holds statements, and so may be given several times.
func IsSQL(param string) bool { return slices.Contains([]string{Before, After, Check}, param) }

// IsHidden reports whether a parameter is not for users to set.
func IsHidden(param string) bool {
	return param == SQLArgs || param == RefuseEmpty || param == GroupHasBefore
}

// JoinSQL makes one script of several. Each may end in a comment, with or without a semicolon.
// If one is blank, as an unset shell variable leaves it, the result is one that Parse refuses.
func JoinSQL(scripts []string) string {
	if slices.ContainsFunc(scripts, func(script string) bool { return strings.TrimSpace(script) == "" }) {
		return ";"
	}
	return strings.Join(scripts, "\n;\n")
}

// Options are what surrounds a step's writing. The zero value adds nothing.
type Options struct {
	// Before, After and Check are scripts, of any number of statements.
	Before, After, Check string
	// Args are bound to their :names.
	Args script.Args

	expected                    rowRange
	refuseEmpty, groupHasBefore bool
}

// MayRemoveRows is the table writer's OldRowsMayGo.
func (o Options) MayRemoveRows() bool { return o.Before != "" || o.groupHasBefore }

// NeedsRows reports whether --expect-rows rules out an input with no records.
func (o Options) NeedsRows() bool { return o.expected.isSet() && !o.expected.allowsNone() }

// Parse reads the values of [Params].
func Parse(p pipeline.Values) (Options, error) {
	o, err := parseLimits(p)
	o.Before, o.After, o.Check = p.String(Before), p.String(After), p.String(Check)
	o.refuseEmpty, o.groupHasBefore = p.Bool(RefuseEmpty), p.Bool(GroupHasBefore)
	var argsErr error
	o.Args, argsErr = script.ParseArgs(p.String(SQLArgs))
	return o, errs.Usage(errors.Join(err, argsErr, o.Vet()))
}

// Vet finds the SQL that could not be run.
func (o Options) Vet() error {
	named := func(flag string, err error) error {
		if err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
		return nil
	}
	return errors.Join(named(Before, script.Vet(o.Before, o.Args)), named(Check, script.VetQueries(o.Check, o.Args)), named(After, script.Vet(o.After, o.Args)))
}

// ParseFile reads the values of [FileParams].
func ParseFile(p pipeline.Values) (Options, error) {
	o, err := parseLimits(p)
	if err == nil && o.expected.isRelative() {
		err = fmt.Errorf("--expect-rows %s: a percentage is of the last run into a table, and an export has none; give numbers, such as 1000.. or 10..20", o.expected)
	}
	return o, errs.Usage(err)
}

func parseLimits(p pipeline.Values) (o Options, err error) {
	if p.Has(ExpectRows) {
		if o.expected, err = parseRowRange(p.String(ExpectRows)); err != nil {
			return o, err
		}
	}
	if text := p.String(ResumeWithin); p.Has(ResumeWithin) {
		if limit, err := time.ParseDuration(text); err != nil || limit <= 0 { // the manager applies it
			return o, fmt.Errorf("--resume-within %q is not a length of time like 30m or 6h", text)
		}
	}
	return o, nil
}
