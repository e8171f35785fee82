package csv

import (
	"bytes"
	"encoding/csv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/record/row"
)

// Stored headers were written by encoding/csv, and a restart compares them.
func TestAppendStringsWritesWhatTheStandardLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a ,;\t\"\r\n\\.é\u00a0")), 0, 3, -1), 0, 4).Draw(t, "texts")
		var want bytes.Buffer
		require.NoError(t, csv.NewWriter(&want).WriteAll([][]string{texts}))
		require.Equal(t, want.String(), string(AppendStrings(nil, texts))+"\n")
	})
}

func TestAppendLineQuotesOnlyWhatItMust(t *testing.T) {
	line := row.Line("\\N\t\t a;b \t\"x\"\ta,b\ta\\nb\t\xff")
	require.Equal(t, `,"", a;b ,"""x""","a,b",`+"\"a\nb\",\xff", string(AppendLine(nil, line)))
}
