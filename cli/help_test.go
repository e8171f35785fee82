package cli_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// offers returns what a shell would be offered for the last word.
func offers(t *testing.T, words ...string) (names []string) {
	for line := range strings.Lines(exits(t, 0, append([]string{"__complete"}, words...)...).stdout.String()) {
		if name, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); !strings.HasPrefix(name, ":") {
			names = append(names, name)
		}
	}
	return names
}

func TestEveryHelpHasAnExample(t *testing.T) {
	t.Parallel()
	var seen []string
	var walk func(path ...string)
	walk = func(path ...string) {
		name := strings.Join(path, " ")
		help := exits(t, 0, slices.Concat(path, []string{"--help"})...).stdout.String()
		seen = append(seen, name)
		assert.Regexp(t, `\nExamples:\n  .*tranche `+name, help, name)
		assert.NotContains(t, help, "=true|false", name)
		if name == "help" { // it offers the other commands
			return
		}
		for _, child := range offers(t, slices.Concat(path, []string{""})...) {
			if regexp.MustCompile(`^\w+$`).MatchString(child) {
				walk(slices.Concat(path, []string{child})...)
			}
		}
	}
	walk()
	assert.Subset(t, seen, []string{"load", "prune", "run gate", "completion zsh", "help"})
	assert.NotContains(t, exits(t, 0, "--help").stdout.String(), "\nCommands:", "every command belongs in a group")
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"gate"}, offers(t, "run", "g"))
	assert.Equal(t, []string{"bad="}, offers(t, "run", "gate", "until=x", ""), "neither a secret nor one that is given")
	assert.Equal(t, []string{"local", "manager", "worker"}, offers(t, "load", "--profile", ""))
	assert.Equal(t, []string{"append", "truncate", "upsert", "sync"}, offers(t, "copy", "--mode", ""))
	assert.Contains(t, offers(t, "list", "--job", ""), "gate")
	assert.Contains(t, offers(t, "list", "--status", ""), "failed")
	assert.Contains(t, exits(t, 0, "completion", "bash").stdout.String(), "__start_tranche")
}
