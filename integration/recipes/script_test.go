package recipes

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const scriptName = "nights.sh"

// A script is an example's nights.sh: some definitions, and then a paragraph for each
// night, which has a comment like "# Monday: ..." and a command on each line.
type script struct {
	definitions string
	lines       []line
}

type line struct {
	night, command string
	// exit is from a comment like "# exit 1" at the line's end.
	exit int
}

var (
	nightHeading = regexp.MustCompile(`^# (\w+): `)
	continuation = regexp.MustCompile(`\s*\\\n\s*`)
)

func readScript(t *testing.T, example string) (s script) {
	_, body, found := strings.Cut(joinLines(readFile(t, examples, example, scriptName)), `/../scratch.sh"`)
	require.True(t, found, "the script does not start in a scratch folder")
	night := ""
	for text := range strings.Lines(body) {
		switch heading := nightHeading.FindStringSubmatch(text); {
		case heading != nil:
			night = heading[1]
		case night == "":
			s.definitions += text
		case text != "\n":
			s.lines = append(s.lines, parseLine(t, night, strings.TrimSpace(text)))
		}
	}
	return s
}

func parseLine(t *testing.T, night, text string) line {
	command, code, fails := strings.Cut(text, " # exit ")
	if !fails {
		return line{night, command, 0}
	}
	exit, err := strconv.Atoi(code)
	require.NoError(t, err)
	return line{night, command, exit}
}

// joinLines undoes the shell's backslashes at the ends of lines.
func joinLines(text string) string { return continuation.ReplaceAllString(text, " ") }

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}
