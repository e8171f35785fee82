package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `package main

func main() { println(double(2)) }

func double(n int) (doubled int) {
	doubled, n = n +
		n, 0
	return
}
`

func sampleRules(t *testing.T, edits string) []rule {
	file := filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(file, []byte(sample), 0o600))
	rules, err := parseRules("list", "file "+file+"\nrule It adds\n"+edits+"\ntest . TestSample")
	require.NoError(t, err)
	return rules
}

func TestAMutantRunsOnlyWhenItIsNamed(t *testing.T) {
	rules := sampleRules(t, "- n + n\n+ n - n")
	overlay, err := writeOverlay(t.TempDir(), rules)
	require.NoError(t, err)
	for mutant, want := range map[string]string{"": "4\n", rules[0].place: "0\n"} {
		command := exec.CommandContext(t.Context(), "go", "run", "-overlay", overlay, rules[0].file)
		command.Env = append(command.Environ(), envMutant+"="+mutant)
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		assert.Equal(t, want, string(output))
	}
}

func TestAnEditThatDoesNotFitIsAnError(t *testing.T) {
	for edits, want := range map[string]string{
		"- absent":           "occurs 0 times",
		"- doubled":          "occurs 2 times",
		"- package":          "within one function's body",
		"- println\n- n + n": "within one function's body",
		"- n + n\n- + n, 0":  "must lie apart",
	} {
		_, err := writeOverlay(t.TempDir(), sampleRules(t, edits))
		assert.ErrorContains(t, err, "list:2: It adds")
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryRuleFitsTheSource(t *testing.T) {
	t.Chdir("../..")
	rules, err := readRules(ruleLists)
	require.NoError(t, err)
	require.NotEmpty(t, rules)
	_, err = writeOverlay(t.TempDir(), rules)
	require.NoError(t, err)
}
