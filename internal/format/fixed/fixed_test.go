package fixed

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpanCountsCharacters(t *testing.T) {
	for _, c := range []struct {
		span  Span
		text  string
		short bool
	}{
		{Span{1, 1}, "é", false},
		{Span{2, 5}, "ab", false},
		{Span{6, 7}, "cü", false},
		{Span{6, 8}, "cü", true},
		{Span{8, 8}, "", true},
	} {
		field, short := c.span.Cut([]byte("é ab cü"))
		assert.Equal(t, c.text, string(field.Text), c.span)
		assert.Equal(t, c.short, short, c.span)
	}
}
