package codec

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"

	"github.com/fxamacker/cbor/v2"
)

// Readable turns an encoded item into what a person can read and fix: its bytes
// if it is a byte string, and otherwise JSON.
func Readable(encoded []byte) []byte {
	decoder, err := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxNestedLevels: 256, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
	var item any
	if err != nil || decoder.Unmarshal(encoded, &item) != nil {
		return encoded
	}
	if raw, ok := item.([]byte); ok {
		return raw
	}
	if text, err := json.Marshal(forJSON(item)); err == nil {
		return text
	}
	return encoded
}

// forJSON replaces what CBOR has and JSON lacks.
func forJSON(item any) any {
	switch v := item.(type) {
	case map[any]any:
		object := make(map[string]any, len(v))
		for key, value := range v {
			object[fmt.Sprint(key)] = forJSON(value)
		}
		return object
	case []any:
		for i := range v {
			v[i] = forJSON(v[i])
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case big.Int:
		return &v
	}
	return item
}
