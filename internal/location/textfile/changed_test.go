package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/guard"
)

// Go jobs take no fingerprint, so their files have only a size and a time.
func TestNoRecordComesFromAFileThatHasChanged(t *testing.T) {
	const line = "0123456789\n" // no block ends where a line does
	old := strings.Repeat(line, 3*blockSize/len(line))
	for name, content := range map[string]string{"emptied": "", "replaced": strings.ReplaceAll(old, "5", "x"), "grown": old + "01234"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "in.csv")
			require.NoError(t, os.WriteFile(path, []byte(old), 0o600))
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
			object := find(t, path)
			file, err := Open(t.Context(), object, "")
			require.NoError(t, err)
			defer file.Close()
			var record Record
			require.NoError(t, file.Next(Lines, &record))
			require.NoError(t, object.Verify(t.Context()))

			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
			for err == nil {
				require.Equal(t, line, string(record.Bytes)+"\n")
				err = file.Next(Lines, &record)
			}
			require.ErrorIs(t, err, guard.ErrChanged)
			require.ErrorIs(t, object.Verify(t.Context()), guard.ErrChanged)
		})
	}
}

func TestAFileOnStandardInputIsGuardedToo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("0123456789\n", blockSize)), 0o600))
	redirected, err := os.Open(path)
	require.NoError(t, err)
	defer redirected.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = redirected

	file, err := Open(t.Context(), find(t, "-"), "")
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, os.Truncate(path, 0))
	for record := new(Record); err == nil; {
		err = file.Next(Lines, record)
	}
	require.ErrorIs(t, err, guard.ErrChanged)
}
