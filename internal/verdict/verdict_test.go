package verdict_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/verdict"
)

func TestWrappersKeepTheCauseAndPassNilThrough(t *testing.T) {
	for name, wrap := range map[string]func(error) error{
		"Reject": func(err error) error { return verdict.Reject(err, verdict.NoItem) },
		"Retry":  func(err error) error { return verdict.Retry(err, 0) },
		"Usage":  verdict.Usage,
		"Refuse": verdict.Refuse,
	} {
		assert.NoError(t, wrap(nil), name)
		assert.ErrorIs(t, wrap(io.EOF), io.EOF, name)
		assert.EqualError(t, wrap(io.EOF), "EOF", name)
	}
}

func TestVerdictsSurviveWrapping(t *testing.T) {
	err := fmt.Errorf("line 7: %w", verdict.Refuse(verdict.Retry(verdict.Reject(&verdict.ColumnError{Column: "age", Err: io.EOF}, 3), time.Second)))
	assert.EqualError(t, err, `line 7: column "age": EOF`)
	assert.ErrorIs(t, err, io.EOF)
	assert.ErrorIs(t, err, verdict.ErrRefused)
	assert.NotErrorIs(t, err, verdict.ErrUsage)

	var rejection *verdict.Rejection
	require.ErrorAs(t, err, &rejection)
	assert.Equal(t, 3, rejection.Item)
	var transient *verdict.Transient
	require.ErrorAs(t, err, &transient)
	assert.Equal(t, time.Second, transient.Wait)
}

func explode(value any) error { panic(value) }

func TestContain(t *testing.T) {
	assert.NoError(t, verdict.Contain(func() error { return nil }))
	assert.Equal(t, io.EOF, verdict.Contain(func() error { return io.EOF }))

	for _, value := range []any{"boom", nil, verdict.ErrFilter} {
		err := verdict.Contain(func() error { return explode(value) })
		var contained *verdict.Panic
		require.ErrorAs(t, err, &contained)
		assert.Contains(t, contained.Stack, "explode")
		assert.NotErrorIs(t, err, verdict.ErrFilter, "a panic is never a verdict")
	}
	assert.EqualError(t, verdict.Contain(func() error { return explode("boom") }), "panic: boom")
}
