package s3_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/s3test"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
)

type itemsObject struct{ s3test.Bucket }

func (o itemsObject) Reset(_ *testing.T, only conformance.Item) {
	o.Put("items.csv", fmt.Sprintf("%d,%s\n", only.ID, only.Value))
}

func (o itemsObject) Items(t *testing.T) (items []conformance.Item) {
	for line := range strings.Lines(o.Get("items.csv")) {
		var item conformance.Item
		_, err := fmt.Sscanf(line, "%d,", &item.ID)
		require.NoError(t, err)
		_, item.Value, _ = strings.Cut(strings.TrimSpace(line), ",")
		items = append(items, item)
	}
	return items
}

func (itemsObject) BadValue() string { return "not UTF-8: \xff" }

func TestWriter(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	conformance.Writer{
		Writer: sink.File[conformance.Item]{Path: s.URL("items.csv"), NoHeader: true}, Destination: itemsObject{s.Bucket},
		Replaces: true, Atomic: true, Ordered: true,
	}.Test(t, s.url)
}

func TestTextIsResumedFromAnObjectThatIsInPlace(t *testing.T) {
	bucket := s3test.New(t)
	count := func(_ context.Context, count int64, _ map[string]int64) (string, error) {
		return fmt.Sprintf("[%d]", count), nil
	}
	step := writertest.Start[string](t, writertest.Open(t, testbed.SQLite(t)), sink.Text[string]{
		Path: bucket.URL("a.txt"), Header: count, Footer: count, Render: func(text string) (string, error) { return text, nil },
	})
	require.NoError(t, step.Write(0, "a"))
	require.NoError(t, step.Finish())
	assert.Equal(t, "[1]a[1]", bucket.Get("a.txt"))

	require.NoError(t, step.Launch()) // as if that had not committed
	require.NoError(t, step.Write(1, "b"))
	require.NoError(t, step.Finish())
	assert.Equal(t, "[2]ab[2]", bucket.Get("a.txt"))
	assert.NoDirExists(t, filepath.Join(os.TempDir(), "tranche-export-"+step.Control.StepID))
}

func isPart(r *http.Request) bool { return r.Method == http.MethodPut }
func isStart(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploads")
}
func isWitnessEnd(r *http.Request) bool {
	return r.Method == http.MethodDelete && strings.Contains(r.URL.Path, ".tranche-")
}
func isCommit(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func forbid(w http.ResponseWriter, _ func(http.ResponseWriter)) { w.WriteHeader(http.StatusForbidden) }

func (s *site) add(ids ...int) {
	testbed.Exec(s, s.db, "CREATE TABLE IF NOT EXISTS src (id integer PRIMARY KEY, name text)")
	for _, id := range ids {
		testbed.Exec(s, s.db, "INSERT INTO src VALUES ($1, $2)", id, fmt.Sprint("n", id))
	}
}

func (s *site) export(key string, flags ...string) []string {
	return append([]string{"export", "--from-table", "src", "--out", s.URL(key)}, flags...)
}

func (s *site) requireNothingLeft(key string) {
	page, err := s.ListMultipartUploads(s.Context(), s.ID, key, "", "", "", 10)
	require.NoError(s, err)
	require.Empty(s, page.Uploads)
	drafts, err := filepath.Glob(filepath.Join(os.TempDir(), "tranche-export-*"))
	require.NoError(s, err)
	require.Empty(s, drafts)
}

func TestAnExportAppearsWhole(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	s.add()
	s.run(0, s.export("out.csv", "--no-header")...)
	assert.Empty(t, s.Get("out.csv"))

	s.add(1, 2)
	s.once(isPart, forbid)
	assert.Contains(t, s.run(1, s.export("out.csv")...), "s3:PutObject")
	assert.Empty(t, s.Get("out.csv"))
	_, err := s.NewMultipartUpload(t.Context(), s.ID, "out.csv", minio.PutObjectOptions{}) // as a kill leaves one
	require.NoError(t, err)
	s.once(isCommit, func(_ http.ResponseWriter, pass func(http.ResponseWriter)) {
		pass(httptest.NewRecorder())
		panic(http.ErrAbortHandler) // so the answer is lost
	})
	s.run(0, s.export("out.csv")...)
	assert.Equal(t, csvOf(1, 2), s.Get("out.csv"))
	s.requireNothingLeft("out.csv")

	s.run(0, "export", "--from-table", "sr*", "--out", s.URL("all/{name}.csv.gz"))
	s.run(0, "load", s.URL("all/*"), "--table", "back")
	assert.Equal(t, []int{1, 2}, s.ids("back"))
	assert.Contains(t, s.run(3, "export", "--from-table", "src", "--out", "s3://missing/out.csv"), "has no bucket")
}

func TestAnObjectOfSeveralParts(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	content := strings.Repeat("0123456789\n", 16<<20/10)
	store, err := location.StoreOf(s.URL("big"))
	require.NoError(t, err)
	s.once(isPart, func(http.ResponseWriter, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) })
	require.NoError(t, store.Upload(t.Context(), s.URL("big"), io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), func() error { return nil }))
	assert.Equal(t, location.DigestOf(content), location.DigestOf(s.Get("big")))
}

const endTransactions = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'"

// The first manager is fenced in the middle of a request, as a frozen one does, and
// another writes newer rows before that request arrives.
func TestAReplacedManagerCannotOverwrite(t *testing.T) {
	for name, held := range map[string]func(*http.Request) bool{"start": isStart, "commit": isCommit} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, testbed.Postgres)
			s.add(1)
			stale := os.TempDir()
			s.once(held, func(w http.ResponseWriter, pass func(http.ResponseWriter)) {
				testbed.Exec(t, s.db, endTransactions+"; UPDATE tranche_step SET epoch = 100; UPDATE src SET id = 2, name = 'n2'")
				t.Setenv("TMPDIR", filepath.Dir(stale)) // as on another machine
				code, out := s.try(s.export("out.csv", "--run-id", "next")...)
				assert.Zero(t, code, out)
				pass(w)
			})
			code, out := s.try(s.export("out.csv")...)
			assert.Equal(t, 1, code, out)
			assert.Equal(t, csvOf(2), s.Get("out.csv"))
		})
	}
}

// The first manager has lost its transaction, and another export finds the witness that it is about to end.
func TestAnIncrementThatAnotherHasTakenIsNotDelivered(t *testing.T) {
	s := newSite(t, testbed.Postgres)
	s.add(1)
	s.once(isWitnessEnd, func(w http.ResponseWriter, pass func(http.ResponseWriter)) {
		testbed.Exec(t, s.db, endTransactions)
		t.Setenv("TMPDIR", t.TempDir()) // as on another machine
		code, out := s.try(s.export("2.csv", "--since-column", "id")...)
		assert.Zero(t, code, out)
		pass(w)
	})
	s.run(1, s.export("1.csv", "--since-column", "id")...)
	assert.Equal(t, []string{"2.csv"}, s.keys("*"))
}

func TestIncrementsHoldEachRowOnce(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	increment := func(key string) []string { return s.export(key, "--since-column", "id") }
	failAfterUpload := func(key string) {
		testbed.Exec(t, s.db, "CREATE TRIGGER refuse BEFORE UPDATE ON tranche_cursor WHEN NEW.pending = '' BEGIN SELECT RAISE(ABORT, 'refused'); END")
		s.run(1, increment(key)...)
		testbed.Exec(t, s.db, "DROP TRIGGER refuse")
	}
	s.add(1, 2)
	s.once(isPart, forbid)
	s.run(1, increment("1.csv")...)
	t.Setenv("TMPDIR", t.TempDir()) // as in a new container
	s.once(isPart, forbid)
	s.run(1, increment("1.csv")...)
	s.run(0, increment("1.csv")...)
	s.add(3)
	assert.Contains(t, s.run(3, increment("1.csv")...), "never replaces")

	failAfterUpload("2.csv")
	s.add(4)
	s.once(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/2.csv") }, forbid)
	code, out := s.try(increment("3.csv")...)
	assert.NotZero(t, code)
	assert.Contains(t, out, "cannot tell whether")
	s.run(0, increment("3.csv")...)
	s.run(0, increment("2.csv")...)
	assert.Equal(t, []string{csvOf(1), csvOf(2), csvOf(3)}, []string{s.Get("1.csv"), s.Get("2.csv"), s.Get("3.csv")})

	s.add(5)
	first := os.TempDir()
	testbed.Exec(t, s.db, "CREATE TRIGGER refuse BEFORE INSERT ON tranche_part BEGIN SELECT RAISE(ABORT, 'refused'); END")
	s.run(1, increment("4.csv")...) // which leaves a draft on the first machine
	testbed.Exec(t, s.db, "DROP TRIGGER refuse")
	t.Setenv("TMPDIR", filepath.Dir(first))
	failAfterUpload("4.csv")
	require.NoError(t, s.RemoveObject(t.Context(), s.ID, "4.csv", minio.RemoveObjectOptions{}))
	t.Setenv("TMPDIR", first)
	assert.Contains(t, s.run(3, increment("4.csv")...), "may have been delivered")
}
