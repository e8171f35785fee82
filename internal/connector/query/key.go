package query

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// A key is stored in the ledger, so this encoding may not change: for each
// column a tag, a length and that many bytes.
const (
	tagInt   = 'i'
	tagUint  = 'u'
	tagFloat = 'f'
	tagBool  = 'b'
	tagText  = 's'
	tagBytes = 'x'
	tagTime  = 't'
)

// tagJustAfter, before a key, makes the place between it and the next. A range that
// ends there includes the key.
const tagJustAfter = '+'

func justAfter(key []byte) []byte { return append([]byte{tagJustAfter}, key...) }

func cutJustAfter(end []byte) (key []byte, found bool) {
	return bytes.CutPrefix(end, []byte{tagJustAfter})
}

var errDamagedKey = errors.New("a key in the ledger is damaged, or is not of this source")

// encodeKey encodes values as a driver gave them, so that it can be given the
// very same ones back.
func encodeKey(values []any) (key []byte, err error) {
	for _, value := range values {
		var word [8]byte
		switch v := value.(type) {
		case int64:
			key = appendPart(key, tagInt, binary.BigEndian.AppendUint64(word[:0], uint64(v)))
		case uint64:
			key = appendPart(key, tagUint, binary.BigEndian.AppendUint64(word[:0], v))
		case float64:
			key = appendPart(key, tagFloat, binary.BigEndian.AppendUint64(word[:0], math.Float64bits(v)))
		case bool:
			key = appendPart(key, tagBool, fmt.Sprint(v))
		case string:
			key = appendPart(key, tagText, v)
		case []byte:
			key = appendPart(key, tagBytes, v)
		case time.Time:
			text, err := v.MarshalBinary()
			if err != nil {
				return nil, err
			}
			key = appendPart(key, tagTime, text)
		default:
			return nil, fmt.Errorf("a %T cannot be part of a key", value)
		}
	}
	return key, nil
}

func appendPart[S string | []byte](key []byte, tag byte, body S) []byte {
	return append(binary.AppendUvarint(append(key, tag), uint64(len(body))), body...)
}

func parseKey(key []byte) (values []any, err error) {
	for len(key) > 0 {
		size, n := binary.Uvarint(key[1:])
		if n <= 0 || size > uint64(len(key)-1-n) {
			return nil, errDamagedKey
		}
		tag, rest := key[0], key[1+n:]
		value, ok := parsePart(tag, rest[:size])
		if !ok {
			return nil, errDamagedKey
		}
		values, key = append(values, value), rest[size:]
	}
	return values, nil
}

func parsePart(tag byte, body []byte) (value any, ok bool) {
	var word uint64
	if ok = len(body) == 8; ok {
		word = binary.BigEndian.Uint64(body)
	}
	switch tag {
	case tagInt:
		return int64(word), ok
	case tagUint:
		return word, ok
	case tagFloat:
		return math.Float64frombits(word), ok
	case tagBool:
		return string(body) == "true", string(body) == "true" || string(body) == "false"
	case tagText:
		return string(body), true
	case tagBytes:
		return append([]byte{}, body...), true
	case tagTime:
		var at time.Time
		err := at.UnmarshalBinary(body)
		return at, err == nil
	default:
		return nil, false
	}
}

// formatKey formats a key for a message.
func formatKey(key []byte) string {
	values, _ := parseKey(key)
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = sqldb.Text(fmt.Sprint(value), 100)
	}
	return fmt.Sprintf("%q", strings.Join(parts, ", "))
}
