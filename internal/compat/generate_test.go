package compat

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
)

var generate = flag.String("generate", "", "write the fixtures of this `version`, such as v2, to testdata")

// TestGenerate makes fixtures, and keeps them if this version can resume them.
func TestGenerate(t *testing.T) {
	if *generate == "" {
		t.Skip("this is a tool, which runs only with -generate")
	}
	kept := filepath.Join("testdata", *generate)
	require.Regexp(t, `^v\d+$`, *generate)
	require.NoDirExists(t, kept, "released fixtures never change; name a new version")
	folder := t.TempDir()
	write(t, folder, inputName, inputFile())
	write(t, folder, checksumsName, []byte(strings.Join(migrationChecksums(t), "\n")+"\n"))
	testbed.EachDatabase(t, func(t *testing.T, url string) { makeFixtures(t, url, folder) })
	testbed.EachDatabase(t, func(t *testing.T, url string) { resume(t, url, folder, true) })
	testbed.EachDatabase(t, func(t *testing.T, url string) { makePartitionFixtures(t, url, folder) })
	resumePartitions(t, folder)
	if !t.Failed() {
		require.NoError(t, os.CopyFS(kept, os.DirFS(folder)))
	}
}

func write(t *testing.T, folder, name string, content []byte) {
	require.NoError(t, os.MkdirAll(folder, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
}

func makeFixtures(t *testing.T, url, folder string) {
	r := newRig(t, url, startingTables())
	out := filepath.Join(folder, r.db.Dialect.Name())
	for _, l := range launches(folder) {
		chunks, stop := r.intercept(l, 0, 10, 20, 30, 40, 50)
		for _, position := range []int64{0, 10, 30, 40, 50} {
			r.deliver(l.job, chunks[position])
		}
		stop()

		// The second manager is still at work when the database is dumped, so the
		// dump is what killing it would leave.
		chunks, stop = r.intercept(l, 20, 70)
		defer stop()
		write(t, out, l.name+".reply", []byte(withoutHost(t, string(r.deliver(l.job, chunks[70]).Data))))
		write(t, out, l.name+".chunk", chunks[20])
	}
	write(t, out, "database.sql", r.dumpAsIfKilled(folder))
}

func (r *rig) dumpAsIfKilled(folder string) []byte {
	t := r.t
	script := withoutHost(t, strings.ReplaceAll(dump(t, r.db), folder, "/data"))
	// Restored, the dump stands for the same database and not for a copy of it.
	script = regexp.MustCompile(`,"database":\{[^}]*\}`).ReplaceAllString(script, "")
	require.NotContains(t, strings.ToLower(script), fmt.Sprintf("%x", folder), "a path is stored as bytes")
	script += "\n-- The leases have run out, whatever the clock says.\nUPDATE tranche_execution SET lease_until = 1 WHERE lease_until IS NOT NULL;\nUPDATE tranche_writer SET lease_until = 1;\n"
	return []byte(script)
}

// withoutHost takes this machine out of the names of managers and workers.
func withoutHost(t *testing.T, text string) string {
	host, err := os.Hostname()
	require.NoError(t, err)
	return regexp.MustCompile(`(['"])`+regexp.QuoteMeta(host)+`:`).ReplaceAllString(text, "${1}host:")
}

// intercept starts a manager where no worker listens, and returns its chunks by
// position once it has sent the wanted ones.
func (r *rig) intercept(l launch, wanted ...int64) (chunks map[int64][]byte, stop func()) {
	config := r.config(l, 10)
	config.Namespace = "held-" + l.name
	sent, err := r.conn.SubscribeSync(config.Namespace + ".requests.>")
	require.NoError(r.t, err)
	m, err := manager.New(config)
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan struct{})
	go func() { defer close(ended); _, _ = m.Run(ctx) }() // its log tells if it fails
	stop = func() { cancel(); <-ended }
	r.t.Cleanup(stop)

	chunks = map[int64][]byte{}
	for _, position := range wanted {
		for chunks[position] == nil {
			message, err := sent.NextMsg(timeout)
			require.NoError(r.t, err)
			chunk, err := wire.Decode(message.Data)
			require.NoError(r.t, err)
			require.True(r.t, chunk.Span.Count == 10 || chunk.Partition != nil, "a manager sends a chunk early when its reader is slow; try again on a less busy machine")
			chunks[chunk.Span.Start] = message.Data
		}
	}
	return chunks, stop
}
