package location

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
)

func randomFile(t *testing.T, blocks int) (Object, []byte) {
	content := make([]byte, blocks*driver.BlockSize+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	path := filepath.Join(t.TempDir(), "random")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	objects, err := List(t.Context(), path)
	require.NoError(t, err)
	_, err = Fingerprint(t.Context(), objects)
	require.NoError(t, err)
	return objects[0], content
}

func TestReadsInAnyOrderGiveTheFilesBytes(t *testing.T) {
	object, content := randomFile(t, 3*keptRuns)
	random, err := object.OpenRandom(t.Context())
	require.NoError(t, err)
	defer random.Close()
	dice := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		offset := dice.IntN(len(content))
		got := make([]byte, 1<<dice.IntN(22))
		n, err := random.ReadAt(got, int64(offset))
		require.True(t, bytes.Equal(content[offset:min(offset+len(got), len(content))], got[:n]), "%d bytes at %d", len(got), offset)
		require.Equal(t, n < len(got), err == io.EOF, err) //nolint:errorlint // ReadAt never wraps it
	}
}

func TestAPinGivesOnlyItsOwnUnchangedBlocks(t *testing.T) {
	const block = driver.BlockSize
	object, content := randomFile(t, 5)
	pins := []Pin{object.Pin(block+1, 2*block+1), object.Pin(object.Size-8, object.Size)}
	content[2*block] ^= 1
	require.NoError(t, os.WriteFile(object.Name, content, 0o600))
	for offset, want := range map[int64]error{0: guard.ErrChanged, block: nil, 2 * block: guard.ErrChanged, 3 * block: guard.ErrChanged, 5 * block: nil} {
		_, err := OpenPinned(t.Context(), object.Label, object.Size, pins).ReadAt(make([]byte, 1), offset)
		require.ErrorIs(t, err, want, "at %d", offset)
	}
}
