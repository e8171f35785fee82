package checks_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// Any earlier run is older than this.
const atOnce = "--resume-within=1ns"

func TestAnOldRunStartsAfresh(t *testing.T) {
	for flags, rows := range map[string]string{"--mode=truncate": "3:3 4:4", "--atomic": "3:3 4:4 9:9", "--mode=sync --max-delete=100%": "3:3 4:4"} {
		t.Run(flags, func(t *testing.T) {
			s := newShop(t, testbed.SQLite(t))
			with := func(more ...string) []string { return append(strings.Fields(flags), more...) }
			s.load(failed, "1:1 2:x", with(before)...)
			s.load(refused, "3:3 4:4", with(before, "--resume-within=6h")...)
			out := s.load(completed, "3:3 4:4", with(before, atOnce, "--trim")...)
			require.Contains(t, out, "starting afresh, as the unfinished run began")
			require.Contains(t, out, "2 read, 2 written")
			s.has(rows, "before 1")
		})
	}
}

func TestAnOldAppendIsResumedAllTheSame(t *testing.T) {
	s := newShop(t, testbed.SQLite(t))
	s.exec("CREATE TABLE keyless (id bigint, n bigint)")
	s.load(failed, "1:1 2:x", "--table=keyless")
	require.Contains(t, s.load(completed, "1:1 2:2", "--table=keyless", atOnce), "but it is resumed")
	require.Equal(t, "1:1 2:2", s.rowsOf("keyless"))
}

func TestAnOldCopyDoesNotPublishWhatItStaged(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.exec("CREATE TABLE source (id bigint PRIMARY KEY, n bigint); INSERT INTO source VALUES (1, 1)")
		args := strings.Fields("copy --from-table=source --table=t --mode=truncate --atomic")
		began := func() []string {
			return testbed.Query[string](t, s.db, "SELECT substr(context, "+testbed.Pick(s.db, "strpos", "instr")+"(context, '.age'), 40) FROM tranche_step")
		}
		s.run(failed, append(args, "--after=DELETE FROM nope")...)
		first := began()
		s.run(failed, append(args, "--after=DELETE FROM nope")...)
		require.Equal(t, first, began(), "a retry must not make the staged rows younger")

		s.exec("UPDATE source SET n = 2")
		s.run(completed, append(args, atOnce)...)
		s.has("1:2")
	})
}

func TestAnOldExportStartsAfreshUnlessItIsAnIncrement(t *testing.T) {
	for flag, says := range map[string]string{"--order-key=id": "starting afresh, as", "--since-column=n": "but it is resumed"} {
		s := newShop(t, testbed.SQLite(t))
		s.exec("INSERT INTO t VALUES (1, 1), (2, 2)")
		args := []string{"export", "--from-table=t", "--out", filepath.Join(s.dir, "out.csv"), flag, "--set=m=10 % (id - 2)", "--chunk-size=1", "--window=1"}
		s.run(failed, args...)
		require.Contains(t, s.run(completed, append(args, "--skip-limit=1", atOnce)...), says)
	}
}
