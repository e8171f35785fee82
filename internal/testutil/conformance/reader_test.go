package conformance_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/location/fake"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/source"
)

type pair struct {
	N int    `fixed:"1-2"`
	S string `fixed:"3-9"`
}

var pairs = []pair{{1, "a"}, {2, "é"}, {2, "é"}, {3, "c,d"}, {4, "e"}, {5, "f"}}

func testPairs(t *testing.T, url string, newReader func() chunk.Reader[pair]) {
	suite := conformance.Reader[pair]{New: newReader, Show: func(p pair) string { return fmt.Sprint(p) }}
	for _, p := range pairs {
		suite.Want = append(suite.Want, suite.Show(p))
	}
	suite.Test(t, url)
}

// files returns a glob of files with the given contents.
func files(t *testing.T, contents ...string) string {
	folder := t.TempDir()
	for i, content := range contents {
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), []byte(content), 0o600))
	}
	return filepath.Join(folder, "*")
}

func gzipped(t *testing.T, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func TestFileReaders(t *testing.T) {
	for name, reader := range map[string]chunk.Reader[pair]{
		"CSV": source.CSV[pair]{Path: files(t, "Title\n\nn,s\r\n1,a\r\n2,\xe9\r\n\r\n2,\xe9\r\n", "n,s\n", gzipped(t, "S;N\nc,d;3\ne;4\n\"f\";5"))},
		"JSON": source.JSON[pair]{Path: files(t, `{"n":1,"s":"a"}`+"\n"+`{"n":2,"s":"é"}`+"\n"+`{"n":2,"s":"é"}`,
			"[\n"+`{"n":3,`+"\n"+`"s":"c,d"},{"n":4,"s":"e"},{"n":5,"s":"f"}]`)},
		"Fixed": source.Fixed[pair]{Path: files(t, "01a\n02é\n02é\n03c,d\n04e\n05f\nend\n"), SkipFooter: 1},
		"Lines": source.Lines[pair]{
			Path: files(t, "1\r\n-a\r\n2\r\n-\xe9\r\n\r\n2\r\n-\xe9\r\n", "", gzipped(t, "3\n-c,d\n4\n-e\n5\n-f")),
			Ends: func(line string) bool { return strings.HasPrefix(line, "-") },
			Parse: func(lines []string) (pair, error) {
				n, err := strconv.Atoi(lines[0])
				return pair{n, lines[1][1:]}, err
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testPairs(t, testbed.Postgres(t), func() chunk.Reader[pair] { return reader })
		})
	}
}

func TestStandardInput(t *testing.T) {
	stdin := os.Stdin
	defer func() { os.Stdin = stdin }()
	testPairs(t, testbed.SQLite(t), func() chunk.Reader[pair] {
		consumer, producer, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { _ = consumer.Close() })
		_, err = producer.WriteString("n,s\n1,a\n2,é\n2,é\n3,\"c,d\"\n4,e\n5,f\n")
		require.NoError(t, err)
		require.NoError(t, producer.Close())
		os.Stdin = consumer
		return source.CSV[pair]{Path: "-"}
	})
}

func TestFunc(t *testing.T) {
	testPairs(t, testbed.SQLite(t), func() chunk.Reader[pair] {
		return source.Func[pair](func(_ context.Context, emit func(pair) error) error {
			for _, p := range pairs {
				if err := emit(p); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func TestPages(t *testing.T) {
	t.Parallel()
	pages := [][]pair{pairs[:2], nil, pairs[2:5], pairs[5:], nil}
	testPairs(t, testbed.SQLite(t), func() chunk.Reader[pair] {
		return source.Pages[pair]{Fetch: func(_ context.Context, cursor string) ([]pair, string, error) {
			if len(cursor) == len(pages) {
				return nil, "", nil
			}
			return pages[len(cursor)], cursor + ">", nil
		}}
	})
}

func TestQuery(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		testbed.Exec(t, db, "CREATE TABLE pairs (n integer, copy integer, s text, PRIMARY KEY (n, copy))")
		for i, p := range pairs {
			testbed.Exec(t, db, "INSERT INTO pairs VALUES ($1, $2, $3)", p.N, i, p.S)
		}
		testPairs(t, url, func() chunk.Reader[pair] { return source.Query[pair]{Table: "pairs", PageSize: 2} })
	})
}

func TestFake(t *testing.T) {
	const rows, seed = 4, 7
	suite := conformance.Reader[source.FakeRow]{
		New:  func() chunk.Reader[source.FakeRow] { return source.Fake{Rows: rows, Seed: seed} },
		Show: func(r source.FakeRow) string { return fmt.Sprint(r.ID, r.Name, r.Age, r.Time.Unix()) },
	}
	for id := range int64(rows) {
		suite.Want = append(suite.Want, suite.Show(source.FakeRow(fake.Spec{Seed: seed}.Row(id+1))))
	}
	suite.Test(t, testbed.SQLite(t))
}
