package location

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/driver"
)

func TestList(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "in [1]")
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "folder.csv"), 0o700))
	at := func(name string) string { return filepath.Join(folder, name) }
	for _, name := range []string{"b.csv", "a.csv", "._a.csv", "[a].txt"} {
		require.NoError(t, os.WriteFile(at(name), []byte("xy"), 0o600))
	}
	objects, err := List(t.Context(), at("[a].txt")+"\n"+at("*.csv")+"\n-")
	require.NoError(t, err)
	var found []driver.Info
	for _, object := range objects {
		if !object.Pipe {
			require.WithinDuration(t, time.Now(), object.Modified, time.Hour)
			object.Modified, object.Stamp = time.Time{}, ""
		}
		found = append(found, object.Info)
	}
	file := func(name string) driver.Info {
		return driver.Info{Name: at(name), Label: at(name), Base: name, Size: 2}
	}
	require.Equal(t, []driver.Info{file("[a].txt"), file("a.csv"), file("b.csv"), {Name: "-", Label: "standard input", Pipe: true}}, found)

	for patterns, problem := range map[string]string{
		at("*.json"): "no file matches", "missing.csv": "cannot read missing.csv", at("a.csv") + "\n" + at("*.csv"): "named twice", t.TempDir(): "is a folder", "": "no file",
	} {
		_, err := List(t.Context(), patterns)
		require.ErrorContains(t, err, problem)
	}
}

func TestDigestIsOfEachFilesContent(t *testing.T) {
	digest := func(contents ...string) string {
		folder := t.TempDir()
		for i, content := range contents {
			require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), []byte(content), 0o600))
		}
		objects, err := List(t.Context(), filepath.Join(folder, "*"))
		require.NoError(t, err)
		sum, err := Fingerprint(t.Context(), objects)
		require.NoError(t, err)
		return sum
	}
	sum := digest("ab", "c")
	require.Equal(t, sum, digest("ab", "c"))
	require.NotContains(t, []string{digest("a", "bc"), digest("ab", "d")}, sum)
	stdin, err := List(t.Context(), "-")
	require.NoError(t, err)
	sum, err = Fingerprint(t.Context(), stdin)
	require.NoError(t, err)
	require.Empty(t, sum)
}

// The values are those that the released version stores.
func TestDigestsNeverChange(t *testing.T) {
	const content, digest = "a,b\n1,2\n", "16d51c327d7d2547a793f8d7bbc4457a"
	plain, zstd, cutShort := content, "\x28\xb5\x2f\xfd\x20\x08\x41\x00\x00"+content, "\x1f\x8b\x08"
	objects, err := List(t.Context(), strings.Join([]string{putFile(t, []byte(plain)), putFile(t, []byte(zstd)), putFile(t, []byte(cutShort)), "fake:3:7"}, "\n"))
	require.NoError(t, err)
	all, err := Fingerprint(t.Context(), objects)
	require.NoError(t, err)
	require.Equal(t, "276fe89a2defdfd9102d3828ded00bfc", all)
	for i, want := range []string{digest, digest, "", "fake:3:7"} {
		require.Equal(t, want, objects[i].Digest)
	}
}

func TestStem(t *testing.T) {
	for base, want := range map[string][2]string{
		"Sales.2024.CSV": {"Sales.2024", ".csv"}, "a.jsonl.gzip.ZST": {"a", ".jsonl"}, "a.gz": {"a", ""}, "": {"", ""},
	} {
		stem, extension := Object{Info: driver.Info{Base: base}}.Stem()
		require.Equal(t, want, [2]string{stem, extension}, base)
	}
}
