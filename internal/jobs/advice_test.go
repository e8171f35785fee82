package jobs_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

var inOrder = []string{"--chunk-size", "100", "--window", "1"}

func TestAdviceOnALateRecordResumesTheLoad(t *testing.T) {
	const rows = 2500 // more than are read ahead
	plain := "n,s\n" + strings.ReplaceAll(strings.TrimPrefix(numbers(1, rows), "n\n"), "\n", ",x\n")
	objects := `{"n":` + strings.ReplaceAll(strings.TrimSpace(strings.TrimPrefix(numbers(1, rows), "n\n")), "\n", "}\n{\"n\":") + "}\n"
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`ALTER TABLE t ADD s text`)
		for advice, c := range map[string]struct {
			text string
			more int
		}{
			"--skip-footer 1": {plain + "end of report\n", 0},
			"--comment '#'":   {plain + "# checked\n2501,x\n", 1},
			"--pad-rows":      {plain + "2501\n", 1},
			"--decimal .":     {plain + "\"2,501\",x\n", 1},
			"--currency '$'":  {plain + "$2501,x\n", 1},
			"--ignore-extra":  {objects + `{"n":2501,"more":1}`, 1},
		} {
			args := append([]string{r.file(strings.Trim(advice, "-'#$. "), c.text), "--mode", "truncate"}, inOrder...)
			require.Contains(t, r.load(1, args...), advice)
			require.Equal(t, rows, r.rows())
			require.Contains(t, r.load(0, append(args, strings.Fields(strings.ReplaceAll(advice, "'", ""))...)...), "resuming")
			r.holds(1, rows+c.more)
		}
	})
}

func TestAnAddedFlagMayNotDropACommittedRecord(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		args := append([]string{r.file("in.csv", numbers(1, 300, 250))}, inOrder...)
		r.load(1, args...)
		require.Regexp(t, "with the added comment, .*Undo the change.*rejects --out", r.load(3, append(args, "--comment", "17")...))
	})
}

func TestAdviceThatCannotBeAddedLeadsThroughTheRejects(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`ALTER TABLE t ADD at timestamptz`)
		text := "n,at\n" + strings.ReplaceAll(strings.TrimPrefix(numbers(1, 300), "n\n"), "\n", ",2023-02-01 08:00Z\n") + "301,2023-02-01 09:00 CET\n"
		args, zone := append([]string{r.file("in.csv", text)}, inOrder...), []string{"--timezone", "Europe/Berlin"}
		require.Contains(t, r.load(1, args...), strings.Join(zone, " "))
		require.Contains(t, r.load(3, append(args, zone...)...), "finish without it by --skip-limit, save them by 'rejects --out FILE', and load that with it")

		bad := filepath.Join(r.folder, "bad.csv")
		r.load(0, append(args, "--skip-limit", "1")...)
		r.exits(0, "rejects", "--out", bad)
		r.load(0, append(zone, bad)...)
		r.holds(1, 301)
		require.Equal(t, 1, testbed.Get[int](t, r.db, `SELECT count(DISTINCT at) FROM t`))
	})
}
