package transfer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// increment returns the command that exports to a file under the site's folder.
func (s site) increment(name string) []string {
	path := filepath.Join(s.folder, name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o700))
	return words("export --from-table src --since-column at --out", path)
}

// abandon follows a message's advice to do so.
func (s site) abandon(message string) {
	s.Helper()
	advice := regexp.MustCompile(`'(abandon \d+)'`).FindStringSubmatch(message)
	require.NotNil(s, advice, message)
	s.run(0, words(advice[1])...)
}

func TestIncrementsHoldEachRowOnce(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1, 1)
		s.add(2, 2, 2)
		s.run(0, s.increment("2020/01/02/1.csv")...)
		s.add(3, 3, 2)
		s.add(4, 4, 3)
		assert.Contains(s, s.run(3, s.increment("2020/01/02/1.csv")...), "never replaces an earlier one")
		assert.Equal(s, []string{"1:first"}, s.exported("2020/01/02/1.csv"))

		s.run(0, s.increment("2020/01/03/2.csv")...)
		assert.Equal(s, []string{"2:first", "3:first"}, s.exported("2020/01/03/2.csv"))
		s.exec(`DELETE FROM src WHERE id = 4`)
		assert.Contains(s, s.run(0, s.increment("2020/01/03/3.csv")...), "before the cursor")
		s.add(4, 4, 4)
		s.run(0, s.increment("2020/01/03/4.csv")...)
		assert.Empty(s, s.exported("2020/01/03/3.csv", "2020/01/03/4.csv"))

		assert.Equal(s, 3, s.written(s.increment("partner/1.csv")...), "another folder is another series")
		assert.Contains(s, s.run(0, s.increment("2020/01/03/audit-1.csv")...), "is a new series")
		assert.Len(s, s.exported("2020/01/03/audit-1.csv"), 3)
		for _, name := range []string{"v1_20200103.csv", "v2_20200103.csv"} {
			assert.Equal(s, 3, s.written(s.increment(name)...), name)
		}
		assert.Zero(s, s.written(s.increment("v2_20200104.csv")...))
		for _, name := range []string{"audit.csv", "audit_2020-01-03T04:00+01:00.csv.gz"} {
			assert.Zero(s, s.written(s.increment("2020/01/03/"+name)...), name)
		}
	})
}

func TestAnInterruptedIncrement(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1000, 1)
		s.add(1001, 1001, 2)
		s.interrupt(s.increment("1.csv")...)
		s.add(1002, 1002, 3)
		assert.Equal(s, 1000, s.written(s.increment("1.csv")...), "it keeps its bound")

		s.add(1003, 2000, 3)
		s.add(2001, 2001, 4)
		s.interrupt(s.increment("2.csv")...)
		s.run(0, s.increment("3.csv")...)
		s.abandon(s.run(3, s.increment("2.csv")...))
		assert.NoFileExists(s, filepath.Join(s.folder, "2.csv"))
		assert.Equal(s, s.rows("src WHERE id < 2001"), s.exported("1.csv", "3.csv"))
	})
}

func TestAnIncrementThatStartsOverChoosesItsRowsAnew(t *testing.T) {
	eachSite(t, func(s site) {
		args := append(s.increment("1.csv"), "--snapshot")
		s.add(1, 1000, 1)
		s.add(1001, 1001, 2)
		s.interrupt(args...)
		s.add(1002, 1002, 3)
		assert.Contains(s, s.run(0, args...), "starting the step over")
		s.add(1003, 1003, 4)
		s.run(0, append(s.increment("2.csv"), "--snapshot")...)
		assert.Equal(s, s.rows("src WHERE id < 1002"), s.exported("1.csv"))
		assert.Equal(s, []string{"1002:first"}, s.exported("2.csv"))
	})
}

func TestAnIncrementThatIsInPlaceButNotCommitted(t *testing.T) {
	eachSite(t, func(s site) {
		s.run(0, s.increment("0.csv")...)
		failAfterRename := func(args ...string) {
			defer s.refuse("UPDATE ON tranche_cursor", "NEW.pending = ''")()
			s.run(1, args...)
		}
		s.add(1, 1, 1)
		s.add(2, 2, 2)
		failAfterRename(append(s.increment("1.csv"), "--snapshot")...)
		s.add(9, 9, 1) // too late, and no reason to change the file
		s.run(0, append(s.increment("1.csv"), "--snapshot")...)
		assert.Equal(s, []string{"1:first"}, s.exported("1.csv"))

		s.add(3, 3, 3)
		failAfterRename(s.increment("2.csv")...)
		s.add(4, 4, 4)
		s.run(0, s.increment("3.csv")...)
		s.run(0, s.increment("2.csv")...)
		s.add(5, 5, 5)
		s.run(0, s.increment("4.csv")...)
		assert.Equal(s, s.rows("src WHERE id < 5"), s.exported("1.csv", "2.csv", "3.csv", "4.csv"))

		job := func(out string) []string { // whose step goes on under another name
			path := filepath.Join(s.folder, "job.yaml")
			require.NoError(s, os.WriteFile(path, []byte("steps: [{name: e, from-table: src, since-column: at, export: '"+filepath.Join(s.folder, out)+"'}]"), 0o600))
			return []string{"run", path}
		}
		s.add(6, 6, 6)
		failAfterRename(job("5.csv")...)
		assert.Contains(s, s.run(0, job("6.csv")...), "writes no file")
		require.NoError(s, os.Remove(filepath.Join(s.folder, "5.csv")))
		assert.Zero(s, s.written(job("6.csv")...))
	})
}

func TestAnIncrementThatWasCollectedBeforeItsCommitIsNotRepeated(t *testing.T) {
	eachSite(t, func(s site) {
		s.run(0, s.increment("0.csv")...)
		s.add(1, 1, 1)
		s.add(2, 2, 2)
		allow := s.refuse("UPDATE ON tranche_cursor", "NEW.pending = ''")
		s.run(1, s.increment("1.csv")...)
		allow()
		allow = s.refuse("UPDATE ON tranche_step", "NEW.state = 'closed' AND OLD.state = 'open'")
		s.run(1, s.increment("1.csv")...) // a restart that ends early must leave no copy of the file
		allow()
		require.NoError(s, os.Remove(filepath.Join(s.folder, "1.csv")))
		s.add(3, 3, 3)
		assert.Contains(s, s.run(3, s.increment("1.csv")...), "may have been delivered")
		s.exec(regexp.MustCompile(`UPDATE [^;]*`).FindString(s.run(3, s.increment("2.csv")...)))
		s.run(0, s.increment("2.csv")...)
		assert.Equal(s, []string{"2:first"}, s.exported("2.csv"))
	})
}

func TestAnEmptyFileIsNotTakenForAnIncrement(t *testing.T) {
	eachSite(t, func(s site) {
		s.run(0, s.increment("0.csv")...)
		s.add(1, 2, 1)
		s.add(3, 3, 2)
		args := append(s.increment("1.csv"), "--no-header")
		allow := s.refuse("INSERT ON tranche_part", "true")
		s.run(1, args...)
		allow()
		require.NoError(s, os.WriteFile(filepath.Join(s.folder, "1.csv"), nil, 0o600))
		assert.Contains(s, s.run(3, args...), "never replaces")
		assert.Equal(s, 2, s.written(s.increment("2.csv")...))
	})
}
