package json

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// elements splits a text that arrives stride bytes at a time.
func elements(split textfile.Split, text []byte, stride int) (records [][]byte, lines int, err error) {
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
		got, lines, err := elements(arrayStyle.framing("").Split, text, int(stride)+1)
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
		object, err := objectOf(text)
		if err == nil {
			err = eachMember(object, func(key, value []byte) (err error) {
				got[string(key)], err = row.JSONField(value)
				return err
			})
		}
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

func FuzzEnvelope(f *testing.F) {
	for _, seed := range []string{
		`{"a":{"b":[]}}`, "{\"x\":[{\"b\":\"]\\\"\"}],\r\n\"a\" : {\"n\":-1,\"b\":[ {\"k\":1},\r\n2],\"z\":{}},\"s\":\"\\\\\"}\r\n",
		`{"a.b":[1]}`, `{"a":{"b":null}}`, `{"a":{"b":[1]},"a":{}}`, `{"a":{"b":[1`, `{"\u0061":{"b":[1]}}`,
	} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text []byte, stride uint8) {
		_ = rootAdvice(text)
		got, lines, err := elements(sequenceStyle.framing("a.b").Split, text, int(stride)+1)
		var outer, inner map[string]json.RawMessage
		var want []json.RawMessage
		if json.Unmarshal(text, &outer) != nil || err != nil && (strings.HasSuffix(err.Error(), "twice") || strings.HasSuffix(err.Error(), "pair")) {
			return
		}
		if json.Unmarshal(outer["a"], &inner) != nil || json.Unmarshal(inner["b"], &want) != nil || want == nil {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		require.Equal(t, textfile.CountLines(text), lines)
		require.Len(t, got, len(want))
		for i := range want {
			require.Equal(t, compact(t, want[i]), compact(t, got[i]))
		}
	})
}

// leaves counts the values that flattening must keep.
func leaves(value []byte) (count int) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(value, &members) // any other value has none
	for _, member := range members {
		count += max(leaves(member), 1)
	}
	return count
}

func FuzzFlatten(f *testing.F) {
	for _, seed := range []string{`{}`, `{"a":{"b":{"c":1,"d":[{"e":2}]},"f":{ }},"g":"\n"}`, `{"a_b":1,"a":{"b":2}}`, `{"":{"":0}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		flat, err := Flatten(text)
		if err != nil || !utf8.Valid(text) {
			return
		}
		var members map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(flat, &members))
		require.GreaterOrEqual(t, len(members), leaves(text))
		for _, value := range members {
			require.NotEqual(t, byte('{'), value[0])
		}
	})
}
