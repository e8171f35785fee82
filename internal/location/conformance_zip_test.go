package location

import (
	archivezip "archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/local"
	"github.com/tranche/tranche/internal/location/zip"
)

func zipOf(t *testing.T, name string, data []byte) []byte {
	var file bytes.Buffer
	archive := archivezip.NewWriter(&file)
	w, err := archive.Create(name)
	require.NoError(t, err)
	_, _ = w.Write(data) // Close reports any error
	require.NoError(t, archive.Close())
	return file.Bytes()
}

func init() {
	RegisterZip(zip.Unpacker{})
	const name = "in [1]?.csv"
	fixtures["zip"] = fixture{
		location: local.Files{}, missing: "missing.zip/in.csv",
		put: func(t *testing.T, data []byte) string {
			path := putFile(t, zipOf(t, name, data))
			require.NoError(t, os.Rename(path, path+".zip"))
			return filepath.Join(path+".zip", name)
		},
		overwrite: func(t *testing.T, pattern string, data []byte) {
			require.NoError(t, os.WriteFile(filepath.Dir(pattern), zipOf(t, name, data), 0o600))
		},
	}
}
