package term

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHeldKeepsTheLatestLinesUntilReleased(t *testing.T) {
	var out strings.Builder
	held := NewHeld(&out)
	for n := range maxHeld + 2 {
		fmt.Fprintln(held, n)
	}
	assert.Empty(t, out.String())
	assert.Equal(t, 2, held.Release())
	fmt.Fprintln(held, "later")
	assert.Zero(t, held.Release())
	lines := strings.Fields(out.String())
	assert.Len(t, lines, maxHeld+1)
	assert.Equal(t, []string{"2", "later"}, []string{lines[0], lines[maxHeld]})
}
