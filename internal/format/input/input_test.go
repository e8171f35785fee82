package input

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
)

// A restart reads what an earlier release stored, and compares the options as text.
func TestStoredShapeNeverChanges(t *testing.T) {
	const options = `"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,` +
		`\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}"`
	for content, shape := range map[string]string{
		"a;b\n1;2\n": `{"delimiter":59,"Titles":0,"Lines":0,"Header":"YTti","Width":2,"RowWidth":2,"Short":0,"Rows":1}`,
		`{"a":1}`:    `{"Titles":0,"Lines":0,"Header":null,"Width":0,"RowWidth":0,"Short":0,"Rows":0}`,
	} {
		path := filepath.Join(t.TempDir(), "in")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		ctx := jobctx.WithValues(t.Context(), jobctx.NewValues(jobctx.Stored{}))
		in, err := Open(ctx, format.Options{Path: path}, nil)
		require.NoError(t, err)
		require.NoError(t, Feed(ctx, in, func(notice.Notice) {}, &chunk.Feed[struct{}]{
			Header: func(chunk.Header) error { return nil },
			Raw:    func(chunk.Record) error { return nil },
		}))
		stored, _ := chunk.Value[json.RawMessage](".input.shape").Get(ctx)
		assert.Equal(t, `{"Options":`+options+`,"Shape":`+shape+`,"Rules":{"`+keyOfFile(in.objects[0])+`":"`+in.first.Info().Rule+`"}}`, string(stored))
	}
}
