package parquet

import (
	"bytes"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

func TestLongValuesStayOutOfTheFooter(t *testing.T) {
	line := "short\t" + strings.Repeat("x", 1<<20)
	var content bytes.Buffer
	options := format.EncoderOptions{Columns: []row.Column{{Name: "a", Kind: row.Text}, {Name: "b", Kind: row.Text}}}
	require.NoError(t, pack(t.Context(), &content, strings.NewReader(line+"\n"), options, "stamp"))
	assert.Less(t, content.Len(), 1<<18)
	got, err := records(content.Bytes())
	require.NoError(t, err)
	assert.True(t, len(got) == 1 && got[0] == line)

	f, err := parquet.OpenFile(bytes.NewReader(content.Bytes()), int64(content.Len()))
	require.NoError(t, err)
	columns := f.Metadata().RowGroups[0].Columns
	assert.Equal(t, "short", string(columns[0].MetaData.Statistics.MaxValue))
	assert.NotZero(t, columns[0].ColumnIndexOffset)
	assert.Zero(t, columns[1].ColumnIndexOffset, "its bounds are empty")
}
