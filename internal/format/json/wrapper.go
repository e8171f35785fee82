package json

import (
	"bytes"
	"encoding/json"
	"strings"
)

// A wrapper is the least envelope that has a root. Each record that was found there
// travels in one, so that a file of rejects is read with the same options as its source.
type wrapper struct{ before, after []byte }

var keyEscaper = strings.NewReplacer(`\`, `\\`, `.`, `\.`)

// keysOf splits a path at the dots that keyEscaper has left alone.
func keysOf(path string) (keys []string) {
	var key []byte
	for i := 0; i < len(path); i++ {
		if path[i] == '.' {
			keys, key = append(keys, string(key)), key[:0]
			continue
		}
		if path[i] == '\\' && i+1 < len(path) {
			i++
		}
		key = append(key, path[i])
	}
	return append(keys, string(key))
}

func wrapperOf(root string) (w wrapper) {
	if root == "" {
		return w
	}
	w.after = []byte{']'}
	for _, key := range keysOf(root) {
		quoted, _ := json.Marshal(key) // a string cannot fail
		w.before, w.after = append(append(append(w.before, '{'), quoted...), ':'), append(w.after, '}')
	}
	w.before = append(w.before, '[')
	return w
}

// wrapping returns a function that puts each record in the wrapper, on one line.
func (w wrapper) wrapping() func(record []byte) []byte {
	var line []byte
	flat := onOneLine()
	return func(record []byte) []byte {
		line = append(append(append(line[:0], w.before...), flat(record)...), w.after...)
		return line
	}
}

func (w wrapper) unwrap(record []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimPrefix(record, w.before), w.after)
}

// Unwrapper returns a function that gives the JSON of each record that was read with
// a root, which may be empty.
func Unwrapper(root string) func(record []byte) []byte { return wrapperOf(root).unwrap }
