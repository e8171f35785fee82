package load_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// numbersFile holds from to to in the column n, with text in place of bad.
func numbersFile(t *testing.T, path string, from, to, bad int) string {
	var text strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&text, "%d\n", n)
	}
	return save(t, path, strings.Replace("n\n"+text.String(), fmt.Sprintf("\n%d\n", bad), "\nbad\n", 1))
}

// withNumbers gives the database the table t, without a key.
func withNumbers(t *testing.T, url string) string {
	testbed.Exec(t, testbed.Open(t, url), "CREATE TABLE t (n integer)")
	return url
}

func requireEachOnce(t *testing.T, url string, count int) {
	t.Helper()
	require.Equal(t, []string{fmt.Sprintf("%d %[1]d", count)}, texts(t, url, "SELECT count(*) || ' ' || count(DISTINCT n) FROM t"))
}

func TestAnotherMetaSchemaIsRefused(t *testing.T) {
	t.Parallel()
	repository, target, path := testbed.SQLite(t), withNumbers(t, testbed.Postgres(t)), filepath.Join(t.TempDir(), "t.csv")
	testbed.Exec(t, testbed.Open(t, target), "CREATE SCHEMA batch")
	command(t, 1, repository, numbersFile(t, path, 1, 30, 25), "--target", target, "--meta-schema", "batch", "--chunk-size", "10")

	_, stderr := command(t, 3, repository, numbersFile(t, path, 1, 30, 0), "--target", target)
	require.Contains(t, stderr, `--meta-schema "batch"`)
	requireEachOnce(t, target, 20)

	command(t, 0, repository, path, "--target", target, "--meta-schema", "batch")
	requireEachOnce(t, target, 30)
}

func TestAMendedCopyThatHasRunIsNotLoadedAgain(t *testing.T) {
	t.Parallel()
	url, folder := withNumbers(t, testbed.SQLite(t)), t.TempDir()
	path, corrected := filepath.Join(folder, "t.csv"), filepath.Join(folder, "corrected.csv")
	command(t, 1, url, numbersFile(t, path, 1, 5, 1))
	command(t, 0, url, numbersFile(t, corrected, 1, 5, 0), "--table", "t")

	_, stderr := command(t, 6, url, numbersFile(t, path, 1, 5, 0))
	require.Contains(t, stderr, "'abandon 1'")
	var log lockedBuffer
	app := cli.App{Jobs: jobs.Jobs(), Stdout: &log, Stderr: &log}
	require.Equal(t, 6, app.Run(t.Context(), []string{"restart", "--db", url}), log.String())
	requireEachOnce(t, url, 5)
}

func TestAMendedCopyThatHasBegunIsResumed(t *testing.T) {
	t.Parallel()
	url, folder := withNumbers(t, testbed.SQLite(t)), t.TempDir()
	path, corrected := filepath.Join(folder, "t.csv"), filepath.Join(folder, "corrected.csv")
	command(t, 1, url, numbersFile(t, path, 1, 30, 1))
	command(t, 1, url, numbersFile(t, corrected, 1, 30, 25), "--table", "t", "--chunk-size", "10")

	command(t, 0, url, numbersFile(t, path, 1, 30, 25), "--skip-limit", "1")
	requireEachOnce(t, url, 29)
}

func TestALoadWhoseRowsAnotherHasTruncatedIsRefused(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		withNumbers(t, url)
		for i, atomic := range []string{"--atomic=false", "--atomic"} {
			first, second := filepath.Join(t.TempDir(), "t.csv"), filepath.Join(t.TempDir(), "t.csv")
			command(t, 1, url, numbersFile(t, first, 1, 30+i, 25), "--mode", "truncate", "--chunk-size", "10")
			command(t, 0, url, numbersFile(t, second, 101, 150+i, 0), "--mode", "truncate", atomic)

			_, stderr := command(t, 3, url, numbersFile(t, first, 1, 30+i, 0), "--mode", "truncate")
			require.Contains(t, stderr, "another job has truncated table t")
			requireEachOnce(t, url, 50+i)
		}
	})
}

func TestALoadWithNoRowsInGoesOnAfterATruncation(t *testing.T) {
	t.Parallel()
	url, first, second := testbed.SQLite(t), filepath.Join(t.TempDir(), "t.csv"), filepath.Join(t.TempDir(), "t.csv")
	command(t, 1, url, save(t, first, "n\n1\n1\n"), "--mode", "truncate", "--key", "n")
	command(t, 0, url, save(t, second, "n\n"), "--mode", "truncate")
	command(t, 0, url, numbersFile(t, first, 1, 5, 0), "--mode", "truncate", "--key", "n")
	requireEachOnce(t, url, 5)
}

func TestAnotherAddressOfTheTargetResumes(t *testing.T) {
	t.Parallel()
	repository, target, path := testbed.SQLite(t), withNumbers(t, testbed.Postgres(t)), filepath.Join(t.TempDir(), "t.csv")
	alias, other := testbed.NewProxy(t, target).URL(), withNumbers(t, testbed.SQLite(t))
	command(t, 1, repository, numbersFile(t, path, 1, 40, 25), "--target", target, "--chunk-size", "10")
	command(t, 1, repository, path, "--target", alias, "--chunk-size", "10")
	requireEachOnce(t, target, 30)

	command(t, 0, repository, numbersFile(t, path, 1, 40, 0), "--target", other)
	requireEachOnce(t, other, 40)
	command(t, 0, repository, path, "--target", alias)
	command(t, 6, repository, path, "--target", alias)
	requireEachOnce(t, target, 40)
}

func TestAnotherSpellingOfTheTableIsTheSameLoad(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		qualified := testbed.Pick(testbed.Open(t, url), "public.t", "main.t")
		path := numbersFile(t, filepath.Join(t.TempDir(), "t.csv"), 1, 30, 25)
		failing := []string{path, "--chunk-size", "10", "--set", "n=int(n)"}
		command(t, 1, url, append(failing, "--table", "T")...)
		command(t, 0, url, append(failing, "--table", qualified, "--skip-limit", "1")...)
		command(t, 6, url, append(failing, "--table", "t")...)
		requireEachOnce(t, url, 29)
		command(t, 0, url, path, "--table", "other")
	})
}
