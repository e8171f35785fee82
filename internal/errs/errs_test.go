package errs_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
)

func TestWrappersKeepTheCauseAndPassNilThrough(t *testing.T) {
	for name, wrap := range map[string]func(error) error{
		"Reject": func(err error) error { return errs.Reject(err, errs.NoItem) },
		"Retry":  func(err error) error { return errs.Retry(err, 0) },
		"Usage":  errs.Usage,
		"Refuse": errs.Refuse,
	} {
		assert.NoError(t, wrap(nil), name)
		assert.ErrorIs(t, wrap(io.EOF), io.EOF, name)
		assert.EqualError(t, wrap(io.EOF), "EOF", name)
	}
}

func TestVerdictsSurviveWrapping(t *testing.T) {
	err := fmt.Errorf("line 7: %w", errs.Refuse(errs.Retry(errs.Reject(&errs.ColumnError{Column: "age", Err: io.EOF}, 3), time.Second)))
	assert.EqualError(t, err, `line 7: column "age": EOF`)
	assert.ErrorIs(t, err, io.EOF)
	assert.ErrorIs(t, err, errs.ErrRefused)
	assert.NotErrorIs(t, err, errs.ErrUsage)

	var rejection *errs.Rejection
	require.ErrorAs(t, err, &rejection)
	assert.Equal(t, 3, rejection.Item)
	var transient *errs.Transient
	require.ErrorAs(t, err, &transient)
	assert.Equal(t, time.Second, transient.Wait)
}

func explode(value any) error { panic(value) }

func TestContain(t *testing.T) {
	assert.NoError(t, errs.Recover(func() error { return nil }))
	assert.Equal(t, io.EOF, errs.Recover(func() error { return io.EOF }))

	for _, value := range []any{"boom", nil, errs.ErrFilter} {
		err := errs.Recover(func() error { return explode(value) })
		var contained *errs.Panic
		require.ErrorAs(t, err, &contained)
		assert.Contains(t, contained.Stack, "explode")
		assert.NotErrorIs(t, err, errs.ErrFilter, "a panic is never a verdict")
	}
	assert.EqualError(t, errs.Recover(func() error { return explode("boom") }), "panic: boom")
}
