package dropfolder

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location"
)

// readFile makes a file, and returns it as a load has read it.
func readFile(t *testing.T, content string) location.Object {
	path := filepath.Join(t.TempDir(), "a.csv.gz")
	write(t, path, content)
	objects, err := location.ListPresent(t.Context(), path)
	require.NoError(t, err)
	_, err = location.Fingerprint(t.Context(), objects)
	require.NoError(t, err)
	return objects[0]
}

func write(t *testing.T, path, content string) {
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func contents(t *testing.T, folder string) map[string]string {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func TestAFileThatHasChangedStays(t *testing.T) {
	for _, atTheLastMoment := range []bool{false, true} {
		object, done := readFile(t, "old"), t.TempDir()
		if !atTheLastMoment {
			write(t, object.Name, "old and new")
		}
		_, err := parcelOf(object).archive(t.Context(), done, func(string) error {
			if atTheLastMoment {
				write(t, object.Name, "old and new")
			}
			return nil
		})
		require.ErrorIs(t, err, errChanged)
		assert.Empty(t, contents(t, done))
		assert.Equal(t, map[string]string{"a.csv.gz": "old and new"}, contents(t, filepath.Dir(object.Name)))
	}
}

func TestANameThatIsTakenMeanwhileIsNotReplaced(t *testing.T) {
	done, taken := t.TempDir(), false
	_, err := parcelOf(readFile(t, "mine")).archive(t.Context(), done, func(path string) error {
		if !taken {
			write(t, path, "theirs")
		}
		taken = true
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a.csv.gz": "theirs", "a.2.csv.gz": "mine"}, contents(t, done))
}

func TestAMoveToAnotherFileSystem(t *testing.T) {
	from, done := readFile(t, "old").Name, t.TempDir()
	stat := func() fs.FileInfo {
		info, err := os.Stat(from)
		require.NoError(t, err)
		return info
	}
	write(t, filepath.Join(done, "taken"), "theirs")
	read := stat()
	require.ErrorIs(t, moveByCopy(from, filepath.Join(done, "taken"), read), fs.ErrExist)
	write(t, from, "old and new")
	require.ErrorIs(t, moveByCopy(from, filepath.Join(done, "free"), read), errChanged)

	require.NoError(t, moveByCopy(from, filepath.Join(done, "free"), stat()))
	assert.Equal(t, map[string]string{"taken": "theirs", "free": "old and new"}, contents(t, done))
	assert.NoFileExists(t, from)
}

func TestAFileThatIsOpenForWritingIsNotCopied(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	from, done := readFile(t, "old").Name, t.TempDir()
	upload, err := os.OpenFile(from, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	read, err := upload.Stat()
	require.NoError(t, err)
	require.ErrorIs(t, moveByCopy(from, filepath.Join(done, "a"), read), errOpen)
	require.NoError(t, upload.Close())
	require.NoError(t, moveByCopy(from, filepath.Join(done, "a"), read))
}
