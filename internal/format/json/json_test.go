package json

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// elements splits an array whose text arrives stride bytes at a time.
func elements(text []byte, stride int) (records [][]byte, lines int, err error) {
	split := arrayStyle.framing().Split
	for start, end := 0, 0; ; {
		cut, err := split(text[start:end], end == len(text))
		switch {
		case err != nil:
			return nil, 0, err
		case cut.Advance == 0 && end == len(text):
			return records, lines, nil
		case cut.Advance == 0:
			end = min(end+stride, len(text))
		case !cut.Skip:
			records = append(records, appendOneLine(nil, text[start:start+cut.Length]))
		}
		start, lines = start+cut.Advance, lines+cut.Lines
	}
}

func compact(t *testing.T, value []byte) string {
	var b bytes.Buffer
	require.NoError(t, json.Compact(&b, value))
	return b.String()
}

func FuzzArray(f *testing.F) {
	for _, seed := range []string{"[]", "[\r\n {\"a\": \"]\\\"\",\r\n\"b\":[1]},\r\n2 ,null]\r\n", "[1,]", "[,", `["a`} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text []byte, stride uint8) {
		got, lines, err := elements(text, int(stride)+1)
		var want []json.RawMessage
		if json.Unmarshal(text, &want) != nil || want == nil {
			return
		}
		require.NoError(t, err)
		require.Equal(t, textfile.CountLines(text), lines)
		require.Len(t, got, len(want))
		for i := range want {
			require.Zero(t, textfile.CountLines(got[i]))
			require.Equal(t, compact(t, want[i]), compact(t, got[i]))
		}
	})
}

func FuzzMembers(f *testing.F) {
	for _, seed := range []string{"{}", ` { "a\n" : -1.0e5 , "b":{"c": ["}"]},"d":"\u00e9\\","e":null,"f":true } `, "[1]", `{"a"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := map[string]row.Field{}
		err := eachMember(text, func(key []byte, value row.Field) error {
			got[string(key)] = value
			return nil
		})
		var want map[string]json.RawMessage
		if json.Unmarshal(text, &want) != nil || want == nil {
			require.Error(t, err)
			return
		}
		if !utf8.Valid(text) || err != nil && bytes.Contains(text, []byte(`\u`)) {
			return
		}
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for key, value := range want {
			expected := compact(t, value)
			if form := got[key].Form; form == row.JSONString {
				require.NoError(t, json.Unmarshal(value, &expected))
			} else if form == row.Absent {
				require.Equal(t, "null", expected)
				continue
			}
			require.Equal(t, expected, string(got[key].Text))
		}
	})
}
