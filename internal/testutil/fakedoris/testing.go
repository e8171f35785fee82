package fakedoris

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// With starts a server that has one table. It ends with the test, which a misuse fails.
func With(t testing.TB, name string, table Table) *Server {
	s, err := Start(t.Context(), 0)
	require.NoError(t, err)
	s.Create(name, table)
	t.Cleanup(func() {
		s.Close()
		assert.Empty(t, s.Misuses())
	})
	return s
}
