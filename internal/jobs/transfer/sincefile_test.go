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
		s.run(0, s.increment("2020/01/02/a.csv")...)
		s.add(3, 3, 2)
		s.add(4, 4, 3)
		assert.Contains(s, s.run(3, s.increment("2020/01/02/a.csv")...), "never replaces an earlier one")
		assert.Equal(s, []string{"1:first"}, s.exported("2020/01/02/a.csv"))

		s.run(0, s.increment("2020/01/03/b.csv")...)
		assert.Equal(s, []string{"2:first", "3:first"}, s.exported("2020/01/03/b.csv"))
		s.exec(`DELETE FROM src WHERE id = 4`)
		assert.Contains(s, s.run(0, s.increment("2020/01/03/c.csv")...), "before the cursor")
		s.add(4, 4, 4)
		s.run(0, s.increment("2020/01/03/d.csv")...)
		assert.Empty(s, s.exported("2020/01/03/c.csv", "2020/01/03/d.csv"))

		assert.Equal(s, 3, s.written(s.increment("partner/a.csv")...), "another folder is another series")
	})
}

func TestAnInterruptedIncrement(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 1000, 1)
		s.add(1001, 1001, 2)
		s.interrupt(s.increment("a.csv")...)
		s.add(1002, 1002, 3)
		assert.Equal(s, 1000, s.written(s.increment("a.csv")...), "it keeps its bound")

		s.add(1003, 2000, 3)
		s.add(2001, 2001, 4)
		s.interrupt(s.increment("b.csv")...)
		s.run(0, s.increment("c.csv")...)
		s.abandon(s.run(3, s.increment("b.csv")...))
		assert.NoFileExists(s, filepath.Join(s.folder, "b.csv"))
		assert.Equal(s, s.rows("src WHERE id < 2001"), s.exported("a.csv", "c.csv"))
	})
}

func TestAnIncrementThatStartsOverChoosesItsRowsAnew(t *testing.T) {
	eachSite(t, func(s site) {
		args := append(s.increment("a.csv"), "--snapshot")
		s.add(1, 1000, 1)
		s.add(1001, 1001, 2)
		s.interrupt(args...)
		s.add(1002, 1002, 3)
		assert.Contains(s, s.run(0, args...), "starting the step over")
		s.add(1003, 1003, 4)
		s.run(0, append(s.increment("b.csv"), "--snapshot")...)
		assert.Equal(s, s.rows("src WHERE id < 1002"), s.exported("a.csv"))
		assert.Equal(s, []string{"1002:first"}, s.exported("b.csv"))
	})
}

func TestAnIncrementThatIsInPlaceButNotCommitted(t *testing.T) {
	eachSite(t, func(s site) {
		s.run(0, s.increment("empty.csv")...)
		failAfterRename := func(args ...string) {
			defer s.refuse("UPDATE ON tranche_cursor", "NEW.pending = ''")()
			s.run(1, args...)
		}
		s.add(1, 1, 1)
		s.add(2, 2, 2)
		failAfterRename(append(s.increment("a.csv"), "--snapshot")...)
		s.add(9, 9, 1) // too late, and no reason to change the file
		s.run(0, append(s.increment("a.csv"), "--snapshot")...)
		assert.Equal(s, []string{"1:first"}, s.exported("a.csv"))

		s.add(3, 3, 3)
		failAfterRename(s.increment("b.csv")...)
		s.add(4, 4, 4)
		s.run(0, s.increment("c.csv")...)
		s.run(0, s.increment("b.csv")...)
		s.add(5, 5, 5)
		s.run(0, s.increment("d.csv")...)
		assert.Equal(s, s.rows("src WHERE id < 5"), s.exported("a.csv", "b.csv", "c.csv", "d.csv"))
	})
}
