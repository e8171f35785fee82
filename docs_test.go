package tranche_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTheGuideQuotesCodeThatRuns keeps the guide true to the API. A line of
// "// ..." stands for what a quotation leaves out.
func TestTheGuideQuotesCodeThatRuns(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var code strings.Builder
	for _, pattern := range []string{"examples/*/*.go", "*/example_test.go", "example_test.go"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			code.WriteString(squeeze(string(text)))
		}
	}
	guide, err := os.ReadFile("docs/jobs.md")
	require.NoError(t, err)
	service, err := os.ReadFile("docs/service.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(guide)+string(service), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		for quoted := range strings.SplitSeq(block[1], "// ...") {
			found := strings.Contains(code.String(), squeeze(quoted))
			assert.True(t, found, "no example has this code:\n%s", quoted)
		}
	}
}
