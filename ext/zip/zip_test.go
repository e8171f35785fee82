package zip_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	_ "github.com/tranche/tranche/ext/https"
	_ "github.com/tranche/tranche/ext/xlsx"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/source"
)

// zipped takes names and contents in turn. edit, if set, may falsify each member's entry in the list.
func zipped(t *testing.T, edit func(*zip.FileHeader), members ...string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i := 0; i < len(members); i += 2 {
		w, err := archive.Create(members[i])
		require.NoError(t, err)
		_, _ = w.Write([]byte(members[i+1])) // Close reports any error
	}
	require.NoError(t, archive.Close())
	if edit == nil {
		return file.String()
	}
	honest, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	require.NoError(t, err)
	var edited bytes.Buffer
	archive = zip.NewWriter(&edited)
	for _, member := range honest.File {
		raw, err := member.OpenRaw()
		require.NoError(t, err)
		header := member.FileHeader
		edit(&header)
		w, err := archive.CreateRaw(&header)
		require.NoError(t, err)
		_, err = io.Copy(w, raw)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return edited.String()
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text)) // to memory
	_ = w.Close()
	return b.String()
}

func save(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestMembersAreChosenByName(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	save(t, filepath.Join(folder, "a.ZIP"), zipped(t, nil, "z.csv", "", "d/", "", "d/y.csv", "", `d\caf`+"\x82.txt", "", "../up\n.txt", "",
		"__MACOSX/d/._y.csv", "", "._z.csv", "", "d/.DS_Store", "", "~$b.xlsx", "", "Thumbs.db", ""))
	save(t, filepath.Join(folder, "b.zip", "x.csv"), "")
	for pattern, want := range map[string]string{
		"a.ZIP": "a.ZIP/d/café.txt a.ZIP/d/y.csv a.ZIP/up_.txt a.ZIP/z.csv", "a.ZIP/*.csv": "a.ZIP/d/y.csv a.ZIP/z.csv", "*.ZIP/d/*.csv": "a.ZIP/d/y.csv",
		"a.ZIP/z.csv": "a.ZIP/z.csv", "b.zip/*.csv": "b.zip/x.csv", "*.zip/*.csv": "b.zip/x.csv",
	} {
		objects, err := location.List(t.Context(), filepath.Join(folder, pattern))
		require.NoError(t, err, pattern)
		var names []string
		for _, object := range objects {
			names = append(names, strings.TrimPrefix(object.Name, folder+"/"))
		}
		assert.Equal(t, want, strings.Join(names, " "))
	}
	_, err := location.List(t.Context(), filepath.Join(folder, "a.ZIP/y.csv"))
	require.ErrorContains(t, err, `matches y.csv; it has ["d/café.txt" "d/y.csv"`)
}

func TestBadArchivesAreRefusedBeforeAnyByteIsUsed(t *testing.T) {
	t.Parallel()
	edited := func(edit func(*zip.FileHeader)) string { return zipped(t, edit, "a.csv", "n\n1\n", "b.csv", "n\n2\n") }
	whole := edited(nil)
	for problem, content := range map[string]string{
		"cut short":               whole[:len(whole)-10],
		"is no zip file":          whole[:1],
		"has no files":            zipped(t, nil, ".DS_Store", ""),
		"checksum":                edited(func(h *zip.FileHeader) { h.CRC32++ }),
		"not a valid zip":         edited(func(h *zip.FileHeader) { h.UncompressedSize64-- }),
		"has a password":          edited(func(h *zip.FileHeader) { h.Flags |= 1 }),
		"method 9":                edited(func(h *zip.FileHeader) { h.Method = 9 }),
		"a link":                  edited(func(h *zip.FileHeader) { h.SetMode(fs.ModeSymlink) }),
		"several files of this":   edited(func(h *zip.FileHeader) { h.Name = "a.csv" }),
		"would unpack to 2.1 TB":  edited(func(h *zip.FileHeader) { h.UncompressedSize64 = 1 << 40 }),
		"overlap":                 edited(func(h *zip.FileHeader) { h.CompressedSize64 = uint64(len(whole)) * 2 / 3 }),
		"within another":          zipped(t, nil, "in.zip", whole),
		"is compressed once more": zipped(t, nil, "a.csv.gz", strings.Repeat(gzipped(strings.Repeat("0", 1<<20)), 1000)),
	} {
		objects, err := location.List(t.Context(), save(t, filepath.Join(t.TempDir(), "in.zip"), content))
		if err == nil {
			_, err = objects[0].Open(t.Context())
		}
		require.ErrorContains(t, err, problem)
	}
}

func TestReaderConforms(t *testing.T) {
	t.Parallel()
	type number struct{ N int }
	path := save(t, filepath.Join(t.TempDir(), "in.zip"), zipped(t, nil, "b.csv.gz", gzipped("n\n3\n4\n"), "a.csv", "n\n1\n2\n2\n", "README", "text"))
	conformance.Reader[number]{
		New:  func() chunk.Reader[number] { return source.CSV[number]{Path: path + "/*.csv*"} },
		Show: func(n number) string { return strconv.Itoa(n.N) }, Want: []string{"1", "2", "2", "3", "4"},
	}.Test(t, testbed.SQLite(t))
}

// A site is a folder and a database.
type site struct {
	*testing.T
	folder, db string
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{t, t.TempDir(), testbed.SQLite(t)}
}

func (s site) path(name string) string { return filepath.Join(s.folder, name) }

func (s site) run(code int, args ...string) string {
	s.Helper()
	var stdout, stderr bytes.Buffer
	got := cli.App{Jobs: jobs.Jobs(), Stdout: &stdout, Stderr: &stderr}.Run(s.Context(), append(args, "--db", s.db))
	require.Equal(s, code, got, stderr.String())
	return stdout.String() + stderr.String()
}

func (s site) numbers(table string) []int {
	return testbed.Query[int](s, testbed.Open(s, s.db), "SELECT id FROM "+table+" ORDER BY 1")
}

func TestLoad(t *testing.T) {
	s := newSite(t)
	s.run(0, "load", save(t, s.path("orders.csv.zip"), zipped(t, nil, "export-7.csv", "id\n1\n2\n")))
	assert.Equal(t, []int{1, 2}, s.numbers("orders"))
	s.run(6, "load", save(t, s.path("same.csv"), "id\n1\n2\n"), "--table", "orders")
	s.run(3, "rejects", "1", "--out", s.path("orders.csv.zip"))
	s.run(0, "load", save(t, s.path("orders.2026.zip"), zipped(t, nil, "a.csv", "id\n3\n")))
	s.run(0, "load", save(t, s.path("plain.csv.zip"), "PK,id\na,4\n"))
	s.run(0, "load", save(t, s.path("packed.zip"), gzipped("id\n5\n")), "--table", "{name}")
	assert.Equal(t, []int{3, 4, 5}, slices.Concat(s.numbers("orders_2026"), s.numbers("plain_csv"), s.numbers("packed")))

	s.run(0, "export", "--from-table", "orders", "--out", s.path("book.xlsx"))
	for range 2 {
		s.run(0, "load", s.path("book.xlsx"), "--new-files", "--sheet", "Sheet1")
	}
	assert.Contains(t, s.run(3, "load", s.path("book.xlsx"), "--new-files", "--sheet", "Other"), `for its sheet "Sheet1"`)
	book, err := os.ReadFile(s.path("book.xlsx"))
	require.NoError(t, err)
	all := save(t, s.path("all.zip"), zipped(t, nil, "d/a.csv.gz", gzipped("id\n3\n"), "d/b.xlsx", string(book), "README", "Hello"))
	assert.Contains(t, s.run(2, "load", all), "--table '{name}'")
	assert.Contains(t, s.run(3, "load", all, "--table", "{name}"), "all.zip/*.csv")
	s.run(0, "load", all+"/d/*", "--table", "{name}")
	assert.Equal(t, []int{3, 1, 2}, append(s.numbers("a"), s.numbers("b")...))
}

func TestAJobAppendsEachSheetOnce(t *testing.T) {
	s := newSite(t)
	sheet := func(id string) string {
		return `<worksheet><sheetData><row><c t="str"><v>id</v></c></row><row><c><v>` + id + `</v></c></row></sheetData></worksheet>`
	}
	book := zipped(t, nil, "_rels/.rels", "<links/>", "xl/1.xml", sheet("1"), "xl/2.xml", sheet("2"),
		"xl/workbook.xml", `<workbook><sheets><sheet name="Jan" id="1"/><sheet name="Feb" id="2"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", `<links><link Id="1" Type="worksheet" Target="1.xml"/><link Id="2" Type="worksheet" Target="2.xml"/></links>`)
	save(t, s.path("year.xlsx"), book)
	job := save(t, s.path("year.yaml"), "steps: [{name: a, load: year.xlsx, sheet: Jan}, {name: b, load: year.xlsx, sheet: Feb}]")
	s.run(0, "run", job)
	s.run(0, "run", job)
	s.run(3, "load", s.path("year.xlsx"), "--sheet", "FEB")
	assert.Equal(t, []int{1, 2}, s.numbers("year"))
}

func TestAZipFileIsArchivedWhenAllOfItIsIn(t *testing.T) {
	s := newSite(t)
	load := []string{"load", s.path("in/*.zip"), "--table", "t", "--new-files", "--archive", s.path("done")}
	good := zipped(t, nil, "a.csv", "id\n1\n", "b.csv", "", "c.csv", "id\n2\n")
	save(t, s.path("in/1.zip"), good[:len(good)/2])
	save(t, s.path("in/2.zip"), zipped(t, nil, "a.csv", "id\n3\n", "b.csv", "id\nx\n", "c.csv", "id\n5\n"))
	assert.Contains(t, s.run(1, load...), "cut short")
	assert.Equal(t, []int{3, 5}, s.numbers("t"))
	assert.NoFileExists(t, s.path("done/2.zip"))

	save(t, s.path("in/1.zip"), good)
	save(t, s.path("in/2.zip"), zipped(t, nil, "a.csv", "id\n3\n", "b.csv", "id\n4\n", "c.csv", "id\n5\n"))
	s.run(0, load...)
	save(t, s.path("in/1.zip"), zipped(t, nil, "a.csv", "id\n6\n", "c.csv", "id\n2\n"))
	s.run(0, load...)
	assert.Equal(t, []int{1, 2, 3, 4, 5, 6}, s.numbers("t"))
	left, _ := filepath.Glob(s.path("*/*.zip"))
	assert.Equal(t, []string{s.path("done/1.2.zip"), s.path("done/1.zip"), s.path("done/2.zip")}, left)

	load[1] += "/a.csv"
	s.run(2, load...)
}

func TestASignedURL(t *testing.T) {
	s := newSite(t)
	content := zipped(t, nil, "a b?.csv", "id\n1\n", "c.csv", "id\n2\n", "d.txt", "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/in.zip?token=sesame" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	defer server.Close()
	assert.NotContains(t, s.run(0, "load", server.URL+"/in.zip/*.csv?token=sesame", "--table", "{name}"), "sesame")
	assert.Equal(t, []int{1, 2}, append(s.numbers("a_b"), s.numbers("c")...))
}
