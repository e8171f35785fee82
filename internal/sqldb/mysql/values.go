package mysql

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/tranche/tranche/internal/record/row"
)

// This file writes the values that a column's form has selected as the fields of a line.

// The rules for a date whose year, month or day is 0. A session has its own in a variable.
const (
	failOnZero, nullForZero, keepZero = "fail", "null", "keep"

	zeroDatesVariable = "@tranche_zero_dates"
	zeroDatesSetting  = "COALESCE(CONVERT(" + zeroDatesVariable + " USING utf8mb4), '" + failOnZero + "')"
)

func appendText(line []byte, value any) ([]byte, error) {
	text, _ := value.([]byte)
	return row.AppendText(line, text), nil
}

func appendNumber(line []byte, value any) ([]byte, error) {
	switch n := value.(type) {
	case int64:
		return strconv.AppendInt(line, n, 10), nil
	case []byte:
		return append(line, n...), nil
	default:
		return fmt.Append(line, n), nil
	}
}

// appendFloat gets a FLOAT as a DOUBLE, which has more digits than it takes to name it.
func appendFloat(line []byte, value any) ([]byte, error) {
	f, ok := value.(float64)
	if !ok {
		return nil, fmt.Errorf("the server has sent a %T for a float", value)
	}
	return row.AppendFloat(line, f, 32), nil
}

func appendTime(line []byte, value any) ([]byte, error) {
	text, _ := value.([]byte)
	if bytes.IndexByte(text, '.') >= 0 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	return append(line, text...), nil
}

func isZeroDate(text []byte) bool {
	return bytes.HasPrefix(text, []byte("0000")) || bytes.Contains(text, []byte("-00"))
}

// dateAppender puts a zone after each time that is one.
func dateAppender(rule, zone string) func([]byte, any) ([]byte, error) {
	return func(line []byte, value any) ([]byte, error) {
		text, _ := value.([]byte)
		if !isZeroDate(text) {
			line, err := appendTime(line, value)
			return append(line, zone...), err
		}
		if rule != keepZero {
			return nil, fmt.Errorf("%s is no date; to read such values as NULL, add the option zero_dates=null to the source's URL, or to pass them on, zero_dates=keep", text)
		}
		return appendTime(line, value)
	}
}

// appendShape turns the server's SRID and well-known binary into PostGIS's text: that binary in
// hexadecimal, with any SRID after its type.
func appendShape(line []byte, value any) ([]byte, error) {
	const littleEndian, hasSRID = 1, 0x20000000
	stored, _ := value.([]byte)
	if len(stored) < 9 {
		return nil, fmt.Errorf("%x is no geometry; leave the column out, or convert it, in a query", stored)
	}
	srid, shape := binary.LittleEndian.Uint32(stored), stored[4:]
	if srid == 0 {
		return hex.AppendEncode(line, shape), nil
	}
	var order binary.ByteOrder = binary.BigEndian
	if shape[0] == littleEndian {
		order = binary.LittleEndian
	}
	head := [9]byte{shape[0]}
	order.PutUint32(head[1:], order.Uint32(shape[1:])|hasSRID)
	order.PutUint32(head[5:], srid)
	return hex.AppendEncode(hex.AppendEncode(line, head[:]), shape[5:]), nil
}
