package errs_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/errs"
)

func TestASettingIsAFlagOrAField(t *testing.T) {
	inner := errs.Errorf("%q is no date (%w); see %s", "--null", io.EOF, errs.DateFormat)
	outer := errs.Errorf("%w, or %s", &errs.ColumnError{Column: "day", Err: inner}, errs.NoTitles)
	err := errs.Usage(fmt.Errorf("--trim.csv: %w", outer))
	assert.EqualError(t, err, `--trim.csv: column "day": "--null" is no date (EOF); see --date-format, or --skip-lines 0`)

	forGo := errs.WithFieldNames(err)
	assert.EqualError(t, forGo, `--trim.csv: column "day": "--null" is no date (EOF); see DateFormat, or SkipLines -1`, "a user's text stays as it is")
	assert.EqualError(t, errs.WithFieldNames(forGo), forGo.Error())
	assert.ErrorIs(t, forGo, errs.ErrUsage)
	assert.ErrorIs(t, forGo, io.EOF)
}

func TestAReaderLeavesTheLaunchsWordingToWhoeverRunsIt(t *testing.T) {
	read := errs.WithFieldNames(fmt.Errorf("a.csv: %w", errs.Errorf("set %s, and %s", errs.Null, errs.RunSame)))
	err := errs.Errorf("%w, or raise %s", read, errs.SkipLimit)
	assert.EqualError(t, err, "a.csv: set Null, and run the same command, or raise --skip-limit")
	assert.EqualError(t, errs.ForLibrary(err), "a.csv: set Null, and run the job again, or raise SkipLimit")
}

func TestAnErrorWithNoSettingIsLeftAlone(t *testing.T) {
	assert.NoError(t, errs.WithFieldNames(nil))
	assert.Same(t, io.EOF, errs.WithFieldNames(io.EOF))
}
