package cli_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// dropFolder is a folder whose files go into the table "orders". That has no key, so
// a record that is loaded twice shows.
type dropFolder struct {
	t             *testing.T
	in, done, url string
	db            *sqldb.DB
}

func newDropFolder(t *testing.T, url string) *dropFolder {
	dir := t.TempDir()
	f := &dropFolder{t, filepath.Join(dir, "in"), filepath.Join(dir, "done"), url, testbed.Open(t, url)}
	require.NoError(t, os.Mkdir(f.in, 0o700))
	return f
}

func inDropFolders(t *testing.T, test func(*testing.T, *dropFolder)) {
	t.Parallel()
	for name, create := range map[string]func(testing.TB) string{"postgres": testbed.Postgres, "sqlite": testbed.SQLite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDropFolder(t, create(t)))
		})
	}
}

func inOneDropFolder(t *testing.T) *dropFolder {
	t.Parallel()
	return newDropFolder(t, testbed.SQLite(t))
}

// orders is a file of the records with these ids.
func orders(from, to int) string {
	text := "id,item\n"
	for id := from; id <= to; id++ {
		text += fmt.Sprintf("%d,item %[1]d\n", id)
	}
	return text
}

func gzipped(text string) string {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return compressed.String()
}

// drop writes a file whose modification time is long ago, and always the same.
func (f *dropFolder) drop(name, content string) string {
	path, then := filepath.Join(f.in, name), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o600))
	require.NoError(f.t, os.Chtimes(path, then, then))
	return path
}

func (f *dropFolder) command(flags ...string) []string {
	return append([]string{"load", filepath.Join(f.in, "*"), "--table", "orders", "--new-files", "--db", f.url, "--json"}, flags...)
}

type folderResult struct {
	Status, Error, Skipped string
	Execution, Written     int
	Rejected               int
	AlreadyIn              int `json:"already_in"`
	Files                  []struct{ Path, Outcome, Reason string }
}

// load runs the command, and requires its exit code and the outcomes that it reports, as "a.csv loaded".
func (f *dropFolder) load(code int, outcomes string, flags ...string) (result folderResult) {
	f.t.Helper()
	c := exits(f.t, code, f.command(flags...)...)
	require.NoError(f.t, json.Unmarshal([]byte(c.stdout.String()), &result))
	var reported []string
	for _, file := range result.Files {
		reported = append(reported, filepath.Base(file.Path)+" "+file.Outcome)
	}
	require.Equal(f.t, outcomes, strings.Join(reported, ", "), "%s", &c.stderr)
	return result
}

// follow runs the command in a message that matches the pattern.
func (f *dropFolder) follow(message, pattern string) {
	f.t.Helper()
	match := regexp.MustCompile(`'(` + pattern + `[^']*)'`).FindStringSubmatch(message)
	require.NotNil(f.t, match, message)
	exits(f.t, 0, append(strings.Fields(match[1]), "--db", f.url)...)
}

func (f *dropFolder) exec(statement string) { testbed.Exec(f.t, f.db, statement) }

// holds requires the table to have just these files' records.
func (f *dropFolder) holds(files ...string) {
	f.t.Helper()
	var want []string
	for _, file := range files {
		want = append(want, strings.Split(strings.TrimSpace(file), "\n")[1:]...)
	}
	got := testbed.Query[string](f.t, f.db, `SELECT id || ',' || item FROM orders`)
	require.Equal(f.t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

func namesIn(t *testing.T, folder string) (names []string) {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestOnlyNewRecordsAreLoaded(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		assert.Equal(t, folderResult{Status: "COMPLETED", Skipped: "no new files (none matches)", Files: []struct{ Path, Outcome, Reason string }{}}, f.load(0, ""))

		f.drop("a.csv", orders(1, 40))
		f.drop("b.csv", orders(1, 40))
		f.drop("c.csv", "")
		assert.Equal(t, 40, f.load(0, "a.csv loaded, b.csv resent, c.csv empty").Written)

		f.drop("a.csv", orders(1, 40))
		f.drop("c.csv", strings.ReplaceAll(orders(1, 40), "\n", "\r\n"))
		f.drop("d.csv.gz", gzipped(orders(1, 40)))
		again := f.load(0, "c.csv resent, d.csv.gz resent")
		assert.Equal(t, 2, again.AlreadyIn)
		assert.Zero(t, again.Execution)

		f.drop("a.csv", orders(1, 45))
		f.drop("e.csv", orders(1, 50))
		assert.Equal(t, 10, f.load(0, "a.csv loaded, e.csv loaded").Written)
		f.holds(orders(1, 50))
		f.load(0, "")

		var listed []struct {
			Table, Path, State string
			Records            int
		}
		require.NoError(t, json.Unmarshal([]byte(exits(t, 0, "files", "--db", f.url, "--json").stdout.String()), &listed))
		assert.Equal(t, fmt.Sprintf("[{orders %[1]s/a.csv in 40} {orders %[1]s/a.csv in 45} {orders %[1]s/e.csv in 50}]", f.in), fmt.Sprint(listed))
	})
}

func TestABadFileKeepsNoGoodOneOut(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		f.drop("a.csv", orders(1, 5))
		f.drop("b.csv", strings.Replace(orders(6, 15), "12,", "twelve,", 1))
		f.drop("c.csv", "id,item,colour\n16,item 16,red\n")
		f.drop("d.csv.gz", gzipped(orders(17, 60))[:100])
		f.drop("e.csv", orders(61, 65))
		result := f.load(1, "a.csv loaded, b.csv failed, c.csv refused, d.csv.gz refused, e.csv loaded", "--chunk-size", "2", "--window", "1")
		assert.Equal(t, "FAILED", result.Status)
		assert.Equal(t, 2, result.Execution)
		assert.Regexp(t, `(?s)b.csv.* line 8.*c.csv.*colour.*d.csv.gz.*cut short`, result.Error)

		// A fixed copy beside the half-loaded file would repeat its rows.
		fixed := f.drop("b2.csv", orders(6, 15))
		result = f.load(1, "b.csv failed, b2.csv refused, c.csv refused, d.csv.gz refused", "--chunk-size", "2")
		assert.Contains(t, result.Error, "starts like")
		require.NoError(t, os.Rename(fixed, filepath.Join(f.in, "b.csv")))
		f.drop("d.csv.gz", gzipped(orders(17, 60)))
		f.load(1, "b.csv loaded, c.csv refused, d.csv.gz loaded")
		f.load(0, "c.csv loaded", "--add-columns")
		f.holds(orders(1, 65))
	})
}

func TestAChangedFileIsRefused(t *testing.T) {
	f := inOneDropFolder(t)
	f.drop("a.csv", orders(1, 40))
	f.load(0, "a.csv loaded")
	f.drop("part.csv", orders(1, 20)+"21,it")
	assert.Contains(t, f.load(3, "part.csv refused").Error, "has not all arrived")
	f.drop("part.csv", orders(1, 40))

	edited := strings.Replace(orders(1, 40), "item 35", "ITEM 35", 1)
	f.drop("a.csv", edited)
	refusal := f.load(3, "a.csv refused, part.csv resent").Error
	f.holds(orders(1, 40))

	require.NoError(t, os.Remove(filepath.Join(f.in, "part.csv")))
	f.exec(`DELETE FROM orders`)
	f.follow(refusal, "files .* --forget")
	f.load(0, "a.csv loaded")
	f.holds(edited)
}

func TestWhatIsNoFileKeepsNoFileOut(t *testing.T) {
	f := inOneDropFolder(t)
	require.NoError(t, os.Symlink("loop.csv", filepath.Join(f.in, "loop.csv")))
	require.NoError(t, os.Symlink(os.DevNull, filepath.Join(f.in, "device.csv")))
	f.drop("z.csv", orders(1, 2))
	assert.Contains(t, f.load(1, "loop.csv refused, z.csv loaded").Error, "symbolic links")
	f.holds(orders(1, 2))
}

func TestAFileThatIsDatedInTheFutureSettles(t *testing.T) {
	f := inOneDropFolder(t)
	future := time.Now().AddDate(1, 0, 0)
	require.NoError(t, os.Chtimes(f.drop("a.csv", orders(1, 2)), future, future))
	f.load(0, "a.csv unsettled", "--settle", "1h")
	f.load(0, "a.csv loaded", "--settle", "1ns")
}

func TestAnEditedCopyUnderANewNameIsPointedOut(t *testing.T) {
	f := inOneDropFolder(t)
	f.drop("a.csv", orders(1, 6))
	f.drop("b.csv", strings.Replace(orders(1, 6), "item 4", "ITEM 4", 1))
	f.drop("c.csv", orders(7, 9))
	files := f.load(0, "a.csv loaded, b.csv loaded, c.csv loaded").Files
	assert.Contains(t, files[1].Reason, "a.csv did, so if it is a corrected copy")
	assert.Empty(t, files[2].Reason)
}

func TestADropThatMatchesNoColumnIsPointedOut(t *testing.T) {
	f := inOneDropFolder(t)
	f.drop("a.csv", orders(1, 2))
	said := exits(t, 0, f.command("--drop", "itme", "--rename", "number=id")...).stderr.String()
	assert.Regexp(t, "--drop itme: .* has no such column", said)
	assert.NotContains(t, said, "--rename")
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	f := inOneDropFolder(t)
	f.drop("a.csv", orders(1, 2))
	f.load(0, "a.csv loaded")
	// A file that has only just been written gets its stamp from a later run.
	require.Eventually(t, func() bool {
		f.load(0, "")
		return testbed.Get[string](t, f.db, `SELECT stamp FROM tranche_file`) != ""
	}, testTimeout, poll)
	edited := f.drop("a.csv", orders(3, 4))
	require.Eventually(t, func() bool {
		listed, err := location.List(t.Context(), edited)
		return err == nil && listed[0].Stamp != ""
	}, testTimeout, poll)
	f.load(3, "a.csv refused")
}

func TestALastLineThatWasCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		cut, outcome string
		code         int
		flags        []string
	}{
		"fails its file": {"4", "failed", 1, []string{"--chunk-size", "1"}},
		"is rejected":    {"4", "loaded", 0, []string{"--skip-limit", "1"}},
		"is whole":       {"4,item 4", "loaded", 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := inOneDropFolder(t)
			f.drop("a.csv", orders(1, 3)+c.cut)
			f.load(c.code, "a.csv "+c.outcome, c.flags...)
			f.drop("a.csv", orders(1, 6))
			f.load(0, "a.csv loaded")
			f.holds(orders(1, 6))
		})
	}
	t.Run("is the first of a file that is sent again", func(t *testing.T) {
		f := inOneDropFolder(t)
		f.drop("a.csv", orders(1, 3))
		f.drop("b.csv", "id,item\n1,it")
		f.load(0, "a.csv loaded, b.csv loaded")
		f.drop("b.csv", orders(1, 3))
		refusal := f.load(3, "b.csv refused").Error
		f.exec(`DELETE FROM orders WHERE item = 'it'`)
		f.follow(refusal, "files")
		f.load(0, "b.csv resent")
		f.holds(orders(1, 3))
	})
	t.Run("passes for a record", func(t *testing.T) {
		f := inOneDropFolder(t)
		half := f.drop("a.part", orders(1, 3)+"4,it")
		f.load(0, "a.part loaded")
		require.NoError(t, os.Remove(half))
		f.drop("a.csv", orders(1, 6))
		refusal := f.load(3, "a.csv refused").Error
		assert.Contains(t, refusal, "within line 5")
		f.exec(`DELETE FROM orders WHERE id = 4`)
		f.follow(refusal, "files")
		f.load(0, "a.csv loaded")
		f.holds(orders(1, 6))
	})
}

func TestTheRestOfAFileIsMendedByItself(t *testing.T) {
	f := inOneDropFolder(t)
	flags := []string{"--set", "line=_line", "--chunk-size", "1", "--window", "1"}
	f.drop("a.json", `[{"id": 1, "item": "item 1"},`+"\n"+`{"id": 2, "item": "item 2"}]`)
	f.load(0, "a.json loaded", flags...)
	grown := `[{"id": 1, "item": "item 1"},` + "\n" + `{"id": 2, "item": "item 2"},` + "\n" + `{"id": 3, "item": "item 3"},` + "\n" + `{"id": %s, "item": "item 4"}]`
	f.drop("a.json", fmt.Sprintf(grown, `"four"`))
	f.load(1, "a.json failed", flags...)
	f.drop("a.json", fmt.Sprintf(grown, "4"))
	exits(t, 0, "restart", "--db", f.url)
	f.load(0, "", flags...)
	f.holds(orders(1, 4))
	assert.Equal(t, []int{1, 2, 3, 4}, testbed.Query[int](t, f.db, `SELECT line FROM orders ORDER BY id`))
}

func TestAnUpsertTakesItsFilesInOrder(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		upsert := []string{"--mode", "upsert", "--key", "id"}
		const first, second = "id,item\n1,first\n", "id,item\n1,second\n"
		f.drop("1.csv", first)
		f.drop("2.csv", second+"two,x\n")
		f.drop("3.csv", first)
		f.load(1, "1.csv loaded, 2.csv failed, 3.csv held", upsert...)
		f.drop("2.csv", second)
		f.load(0, "2.csv loaded, 3.csv loaded", upsert...)
		f.holds(first)

		for _, content := range []string{second, first} {
			f.drop("3.csv", content)
			f.load(0, "3.csv loaded", upsert...)
			f.holds(content)
		}
		f.load(0, "", upsert...)
	})
}

func TestATableThatBeliesItsFilesIsRefused(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		f.exec(`CREATE TABLE orders (id integer, item text)`)
		f.exec(`INSERT INTO orders VALUES (1, 'item 1'), (2, 'item 2')`)
		old := f.drop("a.csv", strings.TrimSpace(orders(1, 2)))
		assert.Contains(t, f.load(3, "").Error, "'files --table orders --adopt FILE...'")
		exits(t, 0, "files", "--table", "orders", "--adopt", old, "--db", f.url)
		f.drop("a.csv", orders(1, 3))
		f.load(0, "a.csv loaded")
		f.holds(orders(1, 3))

		f.exec(`DELETE FROM orders`)
		f.drop("b.csv", orders(4, 5))
		f.follow(f.load(3, "").Error, "files --table orders --keep")
		f.load(0, "b.csv loaded")
		f.load(0, "")
		f.holds(orders(4, 5))

		f.exec(`DROP TABLE orders`)
		f.follow(f.load(3, "").Error, "files --table orders --forget")
		f.load(0, "a.csv loaded, b.csv loaded")
		f.holds(orders(1, 5))

		if testbed.Pick(f.db, true, false) {
			f.exec(`DROP TABLE orders; CREATE TABLE orders AS SELECT 0 AS id, 'other' AS item`)
			assert.Contains(t, f.load(3, "").Error, "created anew")
		}
		exits(t, 0, "files", "--table", "orders", "--keep", "--always", "--db", f.url)
		f.drop("c.csv", orders(6, 6))
		f.load(0, "c.csv loaded")
		f.exec(`DELETE FROM orders`)
		f.load(0, "")
	})
}

func TestAnAbandonedFileIsNotLoadedOverItsRows(t *testing.T) {
	f := inOneDropFolder(t)
	f.drop("a.csv", orders(8, 9))
	f.load(0, "a.csv loaded", "--archive", f.done)
	f.drop("a.csv", orders(1, 3)+"four,item 4\n")
	f.load(1, "a.csv failed", "--chunk-size", "1", "--window", "1")
	exits(t, 3, "files", "--table", "orders", "--forget", "--db", f.url)
	exits(t, 0, "abandon", "2", "--db", f.url)
	f.drop("a.csv", orders(1, 4))
	refusal := f.load(3, "a.csv refused").Error
	f.exec(`DELETE FROM orders WHERE id < 8`)
	exits(t, 2, "files", "--table", "orders", "--forget", "--execution", "9", "--db", f.url)
	f.follow(refusal, "files --table orders --forget")
	// The file that had the path before is still known.
	f.drop("b.csv", orders(8, 9))
	f.load(0, "a.csv loaded, b.csv resent")
	f.holds(orders(1, 4), orders(8, 9))
}

func TestARestartRepeatsNoOtherFile(t *testing.T) {
	f := inOneDropFolder(t)
	f.exec(`CREATE TABLE orders (id integer, item text)`)
	f.drop("a.csv", "id,item\nx,y\n")
	f.drop("b.csv", orders(1, 3)+"four,item 4\n")
	f.load(1, "a.csv failed, b.csv failed", "--window", "1", "--chunk-size", "3")
	f.drop("a.csv", orders(1, 4))
	assert.Contains(t, exits(t, 3, "restart", "1", "--db", f.url).stderr.String(), "starts like")
	f.drop("b.csv", orders(1, 4))
	exits(t, 0, "restart", "2", "--db", f.url)
	assert.Contains(t, exits(t, 6, "restart", "1", "--db", f.url).stderr.String(), "already completed this input")
	f.holds(orders(1, 4))
}

func TestFilesAreArchivedOnceTheyAreIn(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		archive := []string{"--archive", f.done, "--settle", "10m"}
		f.drop("a.csv", orders(1, 2))
		f.load(0, "a.csv loaded")
		f.drop("bad.csv", "id,item\nx,y\n")
		require.NoError(t, os.WriteFile(filepath.Join(f.in, "fresh.csv"), []byte(orders(9, 9)), 0o600))
		f.load(1, "a.csv in, bad.csv failed, fresh.csv unsettled", archive...)
		assert.Equal(t, []string{"bad.csv", "fresh.csv"}, namesIn(t, f.in))

		// The name is free for the next day's file, which does not replace the first.
		f.drop("a.csv", orders(3, 4))
		f.drop("bad.csv", orders(1, 2))
		f.load(0, "a.csv loaded, bad.csv resent, fresh.csv unsettled", archive...)
		assert.Equal(t, []string{"a.2.csv", "a.csv", "bad.csv"}, namesIn(t, f.done))
		first, err := os.ReadFile(filepath.Join(f.done, "a.csv"))
		require.NoError(t, err)
		assert.Equal(t, orders(1, 2), string(first))

		// As after a kill between the move and its record.
		f.exec(`UPDATE tranche_file SET vacated = false WHERE archived_as LIKE '%a.2.csv'`)
		f.drop("a.csv", orders(5, 6))
		f.load(0, "a.csv loaded, fresh.csv unsettled", archive...)
		f.holds(orders(1, 6))
	})
}

func TestAFileThatGrowsInTheArchiveIsTakenBack(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		upload, err := os.OpenFile(f.drop("a.csv", orders(1, 2)), os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		defer upload.Close()
		f.load(0, "a.csv loaded", "--archive", f.done)
		_, err = upload.WriteString("3,item 3\n")
		require.NoError(t, err)

		f.drop("a.csv", orders(4, 5))
		assert.Contains(t, f.load(1, "a.csv refused, a.csv loaded", "--archive", f.done).Error, "has grown since it was archived")
		f.load(0, "a.csv loaded", "--archive", f.done)
		f.load(0, "", "--archive", f.done)
		f.holds(orders(1, 5))

		// Another's file that has got the name is left alone.
		require.NoError(t, os.WriteFile(filepath.Join(f.done, "a.csv"), []byte(orders(10, 20)), 0o600))
		f.load(0, "", "--archive", f.done)
	})
}

func TestAFileThatHadNoRecordsYetIsNotLostInTheArchive(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		archive := []string{"--archive", f.done, "--settle", "1m"}
		rests := map[*os.File]string{}
		for name, parts := range map[string][2]string{"a.csv": {"id,item\n", "1,item 1\n"}, "b.csv": {"", orders(2, 2)}} {
			upload, err := os.OpenFile(f.drop(name, parts[0]), os.O_WRONLY|os.O_APPEND, 0)
			require.NoError(t, err)
			defer upload.Close()
			rests[upload] = parts[1]
		}
		f.load(0, "a.csv empty, b.csv empty", archive...)
		assert.Equal(t, []string{"a.csv"}, namesIn(t, f.done))
		for upload, rest := range rests {
			_, err := upload.WriteString(rest)
			require.NoError(t, err)
		}
		f.load(0, "a.csv loaded, b.csv loaded", "--archive", f.done)
		f.holds(orders(1, 2))
		f.load(0, "", "--archive", f.done, "--table", "other")
	})
}

func TestRunsThatOverlapRepeatNothing(t *testing.T) {
	inDropFolders(t, func(t *testing.T, f *dropFolder) {
		f.exec(`CREATE TABLE orders (id integer, item text)`)
		for i := range 4 {
			f.drop(fmt.Sprintf("%da.csv", i), orders(10*i+1, 10*i+5))
			f.drop(fmt.Sprintf("%db.csv", i), orders(10*i+1, 10*i+10))
		}
		// One run sees only the longer files, so no lease keeps the two apart.
		longer := slices.Replace(f.command("--lease", "2s"), 1, 2, filepath.Join(f.in, "*b.csv"))
		for _, c := range []*invocation{background(t, f.command("--lease", "2s")...), background(t, longer...)} {
			<-c.ended
			assert.Contains(t, []int{0, 1, 3, 5}, c.code, "%s", &c.stderr)
		}
		f.holds(orders(1, 40))
	})
}

func TestAMissingGrantIsNamedOnceForAFolder(t *testing.T) {
	t.Parallel()
	f := newDropFolder(t, testbed.Postgres(t))
	exits(t, 0, "migrate", "--db", f.url)
	f.exec(`GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO PUBLIC; CREATE TABLE orders (id integer)`)
	_, f.url = testbed.Role(t, f.url)
	f.drop("a.csv", orders(1, 1))
	f.drop("b.csv", orders(2, 2))
	assert.Equal(t, 1, strings.Count(f.load(3, "").Error, "GRANT INSERT ON TABLE public.orders"))

	// This one shows only with a file's columns.
	f.exec(`GRANT SELECT, INSERT ON orders TO PUBLIC`)
	refusal := f.load(3, "a.csv refused, b.csv refused", "--add-columns").Error
	assert.Contains(t, refusal, "a.csv and 1 more: ")
	assert.Equal(t, 1, strings.Count(refusal, "OWNER TO"))
}

func TestADryRunListsTheNewFiles(t *testing.T) {
	f := inOneDropFolder(t)
	exits(t, 0, "load", f.drop("a.csv", orders(1, 2)), "--table", "orders", "--db", f.url)
	f.drop("a.csv", orders(1, 3))
	f.drop("b.csv", orders(4, 5))
	plan := exits(t, 0, f.command("--dry-run", "--json=false", "--archive", f.done)...).stdout.String()
	assert.Regexp(t, `a.csv: new, 1 record after the 2 records of .*\n.*b.csv: new, 2 records\n`, plan)
	f.holds(orders(1, 2))
	assert.NoDirExists(t, f.done)
}

func TestWrongUsageOfNewFiles(t *testing.T) {
	f := inOneDropFolder(t)
	for flags, want := range map[string]string{
		"--mode truncate":               "would remove the rows",
		"--mode sync --key id":          "would remove the rows",
		"--again":                       "no --again",
		"--settle soon":                 "not a length of time",
		"--new-files=false --settle 1m": "need --new-files",
		"--archive " + f.in:             "a folder of the input",
		"--archive " + f.done + " " + filepath.Join(f.in, "..", "*", "*.csv"): "a folder of the input",
		"-": "not a file",
	} {
		assert.Contains(t, exits(t, 2, f.command(strings.Fields(flags)...)...).stderr.String(), want)
	}
	assert.Contains(t, exits(t, 3, f.command(filepath.Join(f.done, "*.csv"))...).stderr.String(), "cannot read the folder")
	f.drop("a.csv", orders(1, 1))
	f.drop("b.csv", orders(2, 2))
	f.load(2, "a.csv refused, b.csv refused", "--set", "total=price")
	require.NoError(t, os.Remove(filepath.Join(f.in, "b.csv")))
	f.drop("a.csv", "id,item\n")
	assert.Contains(t, f.load(3, "a.csv refused", "--expect-rows", "1..").Error, "has no records")
	f.drop("a.csv\nb.csv", orders(1, 1))
	f.load(3, "a.csv empty, a.csv\nb.csv refused")
}
