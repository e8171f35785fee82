package load

import (
	"strings"
	"testing"
)

func TestLongRunsOfEmptyLinesKeepTheLineNumbers(t *testing.T) {
	examples := map[string]example{}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		// The run is longer than a block, and a block ends inside a CRLF.
		text := "a,b" + end + "1,22" + strings.Repeat(end, 300_000) + "x,3" + end
		examples[end] = example{text: text, table: "a integer, b integer", rows: rows("1|22", "line 300002: "), logs: "empty rows left out: 299999"}
	}
	check(t, examples)
}
