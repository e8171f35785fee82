package location

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/fake"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/location/local"
	"github.com/tranche/tranche/internal/location/pipe"
)

// A fixture makes objects of one kind for the conformance suite.
type fixture struct {
	location driver.Location
	// put stores data, and returns its pattern. A generator ignores data.
	put func(t *testing.T, data []byte) string
	// overwrite, if the object can change, replaces what put stored.
	overwrite func(t *testing.T, pattern string, data []byte)
	// stall, if a read can block, returns an object that has data and never ends.
	stall func(t *testing.T, data []byte) string
	// missing, if there can be one, is a pattern that matches nothing.
	missing string
}

var fixtures = map[string]fixture{
	"file": {
		location: local.Files{}, put: putFile, missing: "missing.csv",
		overwrite: func(t *testing.T, path string, data []byte) { require.NoError(t, os.WriteFile(path, data, 0o600)) },
	},
	"standard input": {
		location: pipe.Stdin{},
		put:      func(t *testing.T, data []byte) string { return pipeToStdin(t, data, true) },
		stall:    func(t *testing.T, data []byte) string { return pipeToStdin(t, data, false) },
	},
	"fake": {location: fake.Generator{}, put: func(*testing.T, []byte) string { return "fake:30000:7" }, missing: "fake:some"},
}

func putFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	return path
}

func pipeToStdin(t *testing.T, data []byte, ends bool) string {
	consumer, producer, err := os.Pipe()
	require.NoError(t, err)
	stdin := os.Stdin
	os.Stdin = consumer
	t.Cleanup(func() { os.Stdin = stdin; _, _ = producer.Close(), consumer.Close() })
	go produce(producer, data, ends)
	return "-"
}

func produce(producer *os.File, data []byte, ends bool) {
	if _, _ = producer.Write(data); ends { // a test may stop reading early
		_ = producer.Close()
	}
}

// testData spans several blocks.
var testData = []byte(strings.Repeat("0123456789\n", driver.BlockSize/4))

func TestConformance(t *testing.T) {
	var covered []driver.Location
	for name, f := range fixtures {
		covered = append(covered, f.location)
		run := func(rule string, applies bool, test func(*testing.T)) {
			if applies {
				t.Run(name+"/"+rule, test)
			}
		}
		run("is listed under its name", true, f.testList)
		run("nothing matches", f.missing != "", f.testMissing)
		run("is read whole, and again unless it is a pipe", true, f.testRead)
		run("has a digest that compression does not change", true, f.testDigest)
		run("can be spooled", true, f.testSpool)
		run("has ranges that others can read, or says that it has none", true, f.testRanges)
		run("is not read after a stop", true, f.testStop)
		run("a stop ends a blocked read", f.stall != nil, f.testBlockedRead)
		run("returns no byte that has changed", f.overwrite != nil, f.testChange)
	}
	require.Subset(t, append(covered, unlinked{}), locations, "every location needs a fixture")
}

func listOne(t *testing.T, pattern string) []Object {
	objects, err := List(t.Context(), pattern)
	require.NoError(t, err)
	require.Len(t, objects, 1)
	return objects
}

func open(ctx context.Context, t *testing.T, object Object) *Reader {
	r, err := object.Open(ctx)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

func readAll(t *testing.T, object Object) (string, *Reader) {
	r := open(t.Context(), t, object)
	content, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(content), r
}

func (f fixture) testList(t *testing.T) {
	pattern := f.put(t, testData)
	require.Equal(t, f.location, locationOf(pattern))
	object := listOne(t, pattern)[0]
	require.NotEmpty(t, object.Label)
	require.Equal(t, object.Generated, IsGenerated(object.Label))
	require.Equal(t, object.Info, listOne(t, object.Name)[0].Info)
	_, err := List(t.Context(), pattern+"\n"+pattern)
	require.ErrorContains(t, err, "named twice")
}

func (f fixture) testMissing(t *testing.T) {
	require.Equal(t, f.location, locationOf(f.missing))
	_, err := List(t.Context(), f.missing)
	require.ErrorContains(t, err, f.missing)
}

func (f fixture) testRanges(t *testing.T) {
	const offset = driver.BlockSize
	object, block := listOne(t, f.put(t, testData))[0], make([]byte, driver.BlockSize)
	version, err := ReadAt(t.Context(), object.Label, block, offset)
	if !object.HasRanges() {
		require.Error(t, err)
		return
	}
	require.NoError(t, err)
	require.Equal(t, testData[offset:2*offset], block)
	require.True(t, object.Confirms(offset, EvidenceOf(block, version)))
	require.False(t, object.Confirms(offset, EvidenceOf(block[1:], "another")))

	r := open(t.Context(), t, object)
	require.NoError(t, r.SkipTo(t.Context(), offset+5))
	rest, err := io.ReadAll(r)
	require.NoError(t, err)
	require.Equal(t, testData[offset+5:], rest)
}

func (f fixture) testRead(t *testing.T) {
	object := listOne(t, f.put(t, testData))[0]
	content, r := readAll(t, object)
	require.Equal(t, object.Size, r.Progress())
	require.NoError(t, object.Verify(t.Context()))
	if !object.Generated {
		require.Equal(t, DigestOf(string(testData)), DigestOf(content))
	}
	if object.Pipe {
		return
	}
	again, _ := readAll(t, object)
	require.Equal(t, DigestOf(content), DigestOf(again))
	sample, _ := readAll(t, object.ForLookAhead())
	header, _, _ := strings.Cut(content, "\n")
	require.True(t, strings.HasPrefix(sample, header+"\n"), "a sample has the same header")
}

func (f fixture) testDigest(t *testing.T) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write(testData) // Close reports any error
	require.NoError(t, w.Close())
	for _, stored := range [][]byte{testData, compressed.Bytes()} {
		objects := listOne(t, f.put(t, stored))
		all, err := Fingerprint(t.Context(), objects)
		require.NoError(t, err)
		require.Equal(t, objects[0].Pipe, all == "")
		require.Equal(t, objects[0].Pipe, objects[0].Digest == "")
		want := DigestOf(string(testData))
		if objects[0].Generated {
			want = objects[0].Name
		}
		_, r := readAll(t, objects[0])
		require.Equal(t, want, r.Digest())
	}
}

func (f fixture) testSpool(t *testing.T) {
	want, _ := readAll(t, listOne(t, f.put(t, testData))[0])
	objects := listOne(t, f.put(t, testData))
	release, err := Spool(t.Context(), objects)
	defer release()
	require.NoError(t, err)
	if objects[0].Pipe {
		require.Equal(t, DigestOf(want), objects[0].Digest)
	}
	content, _ := readAll(t, objects[0])
	require.Equal(t, DigestOf(want), DigestOf(content))
}

func (f fixture) testStop(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	r := open(ctx, t, listOne(t, f.put(t, testData))[0])
	stop()
	_, err := io.ReadAll(r)
	require.ErrorIs(t, err, context.Canceled)
}

func (f fixture) testBlockedRead(t *testing.T) {
	const start = "a,b\n1,"
	ctx, stop := context.WithCancelCause(t.Context())
	r := open(ctx, t, listOne(t, f.stall(t, []byte(start)))[0])
	_, err := io.ReadFull(r, make([]byte, len(start)))
	require.NoError(t, err)
	time.AfterFunc(10*time.Millisecond, func() { stop(os.ErrDeadlineExceeded) })
	_, err = r.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func (f fixture) testChange(t *testing.T) {
	edited := bytes.ReplaceAll(testData, []byte("5"), []byte("x"))
	for _, fingerprinted := range []bool{false, true} {
		for _, changed := range [][]byte{nil, edited, append(bytes.Clone(testData), 'x')} {
			pattern := f.put(t, testData)
			objects := listOne(t, pattern)
			if fingerprinted {
				_, err := Fingerprint(t.Context(), objects)
				require.NoError(t, err)
			}
			r := open(t.Context(), t, objects[0])
			f.overwrite(t, pattern, changed)
			content, err := io.ReadAll(r)
			require.ErrorIs(t, err, guard.ErrChanged)
			require.True(t, bytes.HasPrefix(testData, content), "only old bytes are returned")
			require.ErrorIs(t, objects[0].Verify(t.Context()), guard.ErrChanged)
		}
	}
}
