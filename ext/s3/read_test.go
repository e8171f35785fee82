package s3_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
	"github.com/tranche/tranche/source"
)

func (s *site) keys(pattern string) (keys []string) {
	objects, err := location.ListPresent(s.Context(), s.URL(pattern))
	require.NoError(s, err)
	for _, object := range objects {
		keys = append(keys, strings.TrimPrefix(object.Name, s.URL("")))
	}
	return keys
}

func TestGlobs(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	odd := []string{"odd/100%.csv", "odd/a b+c.csv", "odd/a#b&c=d.csv", "odd/a1.csv", "odd/a?.csv", "odd/a[1].csv", "odd/é,;:@.csv"}
	for _, key := range append(odd, "top.csv", "d/x=1/a.csv", "d/x=1/.hidden.csv", "d/x=1/deep/b.csv", "d/x=2/a.csv", "d/x=2/a.csv.bak", "d/y[1]/a.csv") {
		s.Put(key, key)
	}
	s.Put("d/x=3/", "")
	s.Put("d/x=4_$folder$", "")
	for pattern, want := range map[string][]string{
		"*.csv":            {"top.csv"},
		"d/*":              nil,
		"d/x=3/*":          nil,
		"none/*":           nil,
		"none.csv":         nil,
		"d/x=*/a.csv":      {"d/x=1/a.csv", "d/x=2/a.csv"},
		"?/x=[12]/*.csv":   {"d/x=1/a.csv", "d/x=2/a.csv"},
		"*/*/deep/*":       {"d/x=1/deep/b.csv"},
		"d/x=1/.*":         {"d/x=1/.hidden.csv"},
		"d/y[1]/*.csv":     {"d/y[1]/a.csv"},
		"odd/*":            odd,
		`odd/a\[[0-9]].c*`: {"odd/a[1].csv"},
	} {
		assert.Equal(t, want, s.keys(pattern), pattern)
	}
	objects, err := location.List(t.Context(), s.URL("odd/*"))
	require.NoError(t, err)
	_, err = location.Fingerprint(t.Context(), objects)
	require.NoError(t, err)
	for i, key := range odd {
		assert.Equal(t, location.DigestOf(key), objects[i].Digest)
		assert.Equal(t, []string{key}, s.keys(key))
	}
}

func TestAListingOfSeveralPages(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	var want []string
	for i := range 1005 {
		want = append(want, fmt.Sprintf("%04d.csv", i))
		s.Put(want[i], "")
	}
	isLaterPage := func(r *http.Request) bool { return r.URL.Query().Has("continuation-token") }
	s.once(isLaterPage, func(w http.ResponseWriter, _ func(http.ResponseWriter)) { w.WriteHeader(http.StatusServiceUnavailable) })
	assert.Equal(t, want, s.keys("*.csv"))
}

func TestReaders(t *testing.T) {
	type item struct{ ID int }
	s := newSite(t, testbed.SQLite)
	s.Put("in/1.csv", "id\n1\n2\n")
	s.Put("in/2.csv", "id\n3\n")
	s.Put("3.csv", "id\n4\n")
	conformance.Reader[item]{
		New: func() chunk.Reader[item] {
			return source.CSV[item]{Path: s.URL("in/*.csv") + "\n" + s.sign("3.csv", time.Hour)}
		},
		Show: func(i item) string { return fmt.Sprint(i.ID) }, Want: []string{"1", "2", "3", "4"},
	}.Test(t, s.url)
	s.requireNoSecret("")
}

func TestLoads(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	s.run(0, "load", s.Put("set/People.csv", csvOf(1)))
	assert.Equal(t, []int{1}, s.ids("people"))
	s.run(6, "load", s.file("people.csv", csvOf(1)))

	s.Put("set/pets.csv", csvOf(2))
	s.run(0, "load", s.URL("set/"), "--table", "all_{name}")
	assert.Equal(t, []int{1, 2}, append(s.ids("all_people"), s.ids("all_pets")...))

	s.run(0, "run", s.file("job.yaml", fmt.Sprintf("steps: [{load: '%s'}, {export: '%s', from-table: pets}]", s.URL("set/pets.csv"), s.URL("out.csv"))))
	assert.Equal(t, csvOf(2), s.Get("out.csv"))
}

func TestManyObjectsAreFetchedOnceAndTogether(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	var want []int
	for id := range 20 {
		want = append(want, id)
		s.Put(fmt.Sprintf("%02d.csv", id), csvOf(id))
	}
	overtaken := make(chan struct{})
	overtake := sync.OnceFunc(func() { close(overtaken) })
	s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch path.Base(r.URL.Path) {
		case "02.csv":
			select {
			case <-overtaken:
			case <-r.Context().Done():
			}
		case "03.csv":
			overtake()
		}
		server.ServeHTTP(w, r)
	}))
	s.run(0, "load", s.URL("*.csv"), "--table", "t")
	assert.Equal(t, want, s.ids("t"))
	assert.LessOrEqual(t, s.downloads.Load(), int64(len(want)+1), "only the first may be sampled while it is hashed")
}

func TestNewFiles(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	load := []string{"load", s.URL("in/*.csv"), "--table", "t", "--new-files"}
	assert.Contains(t, s.run(0, load...), "none matches")
	s.Put("in/1.csv", csvOf(1))
	assert.Contains(t, s.run(0, append(load, "--settle", "1h")...), "1 file unsettled")
	s.run(0, load...)
	s.Put("in/copy.csv", csvOf(1))
	s.Put("in/1.csv", csvOf(1, 2))
	s.Put("in/3.csv", csvOf(3))
	s.run(0, load...)
	assert.Equal(t, []int{1, 2, 3}, s.ids("t"))
	s.run(0, load...) // which notes the stamps
	assert.EqualValues(t, 4, s.downloads.Load())

	s.downloads.Store(0)
	assert.Contains(t, s.run(0, load...), "3 files already in")
	assert.Zero(t, s.downloads.Load())
	assert.Contains(t, s.run(2, append(load, "--archive", s.URL("done"))...), "only local files")

	s.Put("in/4.csv", csvOf(4))
	isDownload := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/4.csv") }
	s.once(isDownload, func(w http.ResponseWriter, _ func(http.ResponseWriter)) { w.WriteHeader(http.StatusForbidden) })
	assert.Contains(t, s.run(3, load...), "s3:GetObject", "what cannot be read is not taken to be gone")
	s.run(0, "files", "--table", "t", "--adopt", s.URL("in/4*"))
	s.run(0, "files", "--table", "t", "--forget", s.URL("in/3*"))
	s.run(0, load...)
	assert.Equal(t, []int{1, 2, 3, 3}, s.ids("t"))
}

func TestRefusals(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	object := s.Put("in/a.csv", csvOf(1))
	refused := func(want, pattern string, env ...string) {
		t.Run(want, func(t *testing.T) {
			for _, entry := range env {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			code, out := s.try("load", pattern, "--table", "t")
			assert.Contains(t, []int{2, 3}, code)
			assert.Contains(t, out, want)
			assert.NotContains(t, out, "hush")
		})
	}
	noKeys := []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}
	refused("has no bucket missing", "s3://missing/*.csv")
	refused("no object matches", s.URL("*.tsv"))
	refused("if it is a folder", s.URL("in"))
	refused("it is a folder", s.URL("in/"))
	refused("credentials do not go in the URL", "s3://key:hush@bucket/a.csv")
	refused("is not a place", "gs://bucket/a.csv")
	refused("set AWS_REGION to "+server.S3Region, object, "AWS_REGION=us-west-2")
	refused("does not accept the credentials", object, "AWS_SECRET_ACCESS_KEY=hush")
	refused("set both", object, "AWS_SECRET_ACCESS_KEY=")
	refused("no credentials are set", object, noKeys...)
	refused("no such profile", object, "AWS_PROFILE=other")
	refused("AWS_ENDPOINT_URL must be", object, "AWS_ENDPOINT_URL=none")
	refused("is not in the form", object, "AWS_CONFIG_FILE="+s.file("config", "hush"))

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_REGION", "")
	require.NoError(t, s.SetBucketPolicy(t.Context(), s.ID, fmt.Sprintf(
		`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::%s/*"}]}`, s.ID)))
	assert.Len(t, s.keys("in/a.csv"), 1, "a public object")

	t.Setenv("AWS_PROFILE", "batch")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", s.file("credentials", "[batch]\naws_access_key_id = "+server.S3Key+"\naws_secret_access_key = "+server.S3Secret))
	assert.Len(t, s.keys("in/*"), 1, "with a profile, and the region found")
}

func (s *site) sign(key string, lifetime time.Duration) string {
	signed, err := s.PresignedGetObject(s.Context(), s.ID, key, lifetime, url.Values{"response-content-type": {"hush"}})
	require.NoError(s, err)
	return signed.String()
}

// requireNoSecret looks at what was printed, and at every byte of a SQLite database.
func (s *site) requireNoSecret(printed string) {
	for _, suffix := range []string{"", "-wal"} {
		stored, _ := os.ReadFile(s.url + suffix) // there may be no log
		printed += string(stored)
	}
	for _, secret := range []string{"X-Amz", "hush"} {
		if at := strings.Index(printed, secret); at >= 0 {
			require.Fail(s, "a secret shows", "%q", printed[max(at-200, 0):at+len(secret)])
		}
	}
}

func TestASignedURLIsASecret(t *testing.T) {
	s := newSite(t, testbed.SQLite)
	testbed.Exec(t, s.db, "CREATE TABLE t (id integer CHECK (id < 100), name text)")
	s.Put("t.csv", csvOf(1, 2, 300, 4))
	printed := s.run(1, "load", s.sign("t.csv", time.Hour), "--chunk-size", "1", "--set", "name=_file")
	printed += s.run(3, "load", strings.Replace(s.sign("t.csv", time.Hour), "3600", "3601", 1))
	printed += s.run(2, "restart", "1", s.sign("t.csv", time.Hour))
	assert.Contains(t, s.run(0, "restart", "--all"), "needs its URL again")
	s.Put("t.csv", csvOf(1, 2, 3, 4))
	printed += s.run(0, "load", s.sign("t.csv", 2*time.Hour), "--set", "name=_file", "--json")
	assert.Equal(t, []int{1, 2, 3, 4}, s.ids("t"))
	assert.Equal(t, 1, testbed.Get[int](t, s.db, "SELECT count(*) FROM batch_job_instance"))

	s.Put("u.csv", csvOf(5))
	job := func(params, load string) string {
		return s.file("job.yaml", fmt.Sprintf("params: {%s}\nsteps: [{load: '%s', mode: truncate}]", params, load))
	}
	signed := s.sign("u.csv", time.Hour)
	plain, query, _ := strings.Cut(signed, "?")
	t.Setenv("TRANCHE_SECRET_QUERY", query)
	printed += s.run(0, "run", job("", signed), "--dry-run") + s.run(0, "run", job("", signed))
	printed += s.run(0, "run", job("query: {secret: true}", plain+"?${query}"))
	printed += s.run(2, "run", job("query: {secret: true}", plain+"/${query}"))
	printed += s.run(2, "run", job("url: {}", "${url}"), "url="+signed)
	printed += s.run(0, "run", s.file("other.yaml", "params: {url: {type: path}}\nsteps: [{load: '${url}', table: v, new-files: true}]"), "url="+signed)
	assert.Equal(t, []int{5, 5}, append(s.ids("u"), s.ids("v")...))
	s.requireNoSecret(printed + s.run(0, "list") + s.run(0, "status", "1") + s.run(0, "files"))
}
