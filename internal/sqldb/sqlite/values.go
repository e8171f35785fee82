package sqlite

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

var errNullKey = errors.New("a key may not be empty")

// parseValue converts a field for SQLite, which would store anything anywhere.
// It refuses what PostgreSQL would, so that a job gives the same on both.
func parseValue(column *row.Column, text string) (value any, err error) {
	var ok bool
	var want string
	trimmed := strings.TrimSpace(text)
	switch column.Kind {
	case row.Integer:
		value, err = strconv.ParseInt(trimmed, 10, 64)
		ok, want = err == nil, "an integer of 64 bits"
	case row.Float:
		f, err := strconv.ParseFloat(trimmed, 64)
		if value, ok, want = f, err == nil, "a number that SQLite can hold"; math.IsNaN(f) {
			value = "NaN" // as a float it would become NULL
		}
	case row.Decimal:
		return parseDecimal(column, trimmed)
	case row.Boolean:
		value, ok = parseBoolean(trimmed)
		want = "true or false"
	case row.Date, row.Timestamp, row.Instant:
		value, ok = formatTime(column.Kind, trimmed)
		want = "a date or time like 2026-01-31 23:59:00"
	case row.Bytes:
		value, ok = parseBytes(text)
		want = `bytes like \x01ff`
	case row.JSON:
		value, ok, want = text, utf8.ValidString(text) && json.Valid([]byte(text)), "JSON"
	default:
		if len(trimmed) > 0 && trimmed[0] <= '9' && hasNumericAffinity(column.Type) && decimal.MatchString(trimmed) {
			return parseCode(column, trimmed)
		}
		value, ok, want = text, utf8.ValidString(text) && strings.IndexByte(text, 0) < 0, "UTF-8 text without NUL"
	}
	if !ok {
		return nil, fmt.Errorf("%s is not %s", sqldb.Excerpt(text), want)
	}
	return value, nil
}

var decimal = regexp.MustCompile(`^([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?|NaN|-?Infinity)$`)

func parseDecimal(column *row.Column, text string) (any, error) {
	if !decimal.MatchString(text) {
		return nil, fmt.Errorf("%s is not a number", sqldb.Excerpt(text))
	}
	const safeDigits = 15
	if len(text) <= safeDigits || strings.Contains(strings.ToUpper(column.Type), "TEXT") {
		return text, nil
	}
	// Any other column turns the text into an integer or a float.
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	f, _ := strconv.ParseFloat(text, 64)
	exact, _ := new(big.Rat).SetString(text)
	if kept, ok := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64)); !ok || kept.Cmp(exact) != 0 {
		return nil, fmt.Errorf("SQLite would round %s in a column of type %q; declare it DECIMAL_TEXT", sqldb.Excerpt(text), column.Type)
	}
	return f, nil
}

// hasNumericAffinity is for a type of no known kind, such as STRING or UUID, in
// which SQLite turns any text that looks like a number into one.
func hasNumericAffinity(declared string) bool {
	return declared != "" && declared != "TEXT" && !strings.EqualFold(declared, "ANY") && kindOf(declared) == row.Other
}

func parseCode(column *row.Column, text string) (any, error) {
	if len(text) > 1 && text[0] == '0' && text[1] != '.' {
		return nil, fmt.Errorf("SQLite would drop the zeros of %s in a column of type %q; declare it TEXT", sqldb.Excerpt(text), column.Type)
	}
	return parseDecimal(column, text)
}

func parseBoolean(text string) (int64, bool) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1":
		return 1, true
	case "false", "f", "no", "n", "off", "0":
		return 0, true
	}
	return 0, false
}

func parseBytes(text string) ([]byte, bool) {
	digits, isHex := strings.CutPrefix(text, `\x`)
	if !isHex {
		return append([]byte{}, text...), true
	}
	decoded, err := hex.AppendDecode([]byte{}, []byte(digits))
	return decoded, err == nil
}

// beyondISO matches PostgreSQL's text for the times that ISO has no form for.
var beyondISO = regexp.MustCompile(`^(-?infinity|\d{4}-\d\d-\d\d( [\d:.+-]+)? BC|\d{5,7}-\d\d-\d\d( [\d:.+-]+)?)$`)

// formatTime gives each moment one form, which sorts in order and which
// SQLite's date functions read.
func formatTime(kind row.Kind, text string) (string, bool) {
	at, ok := row.ParseTime(text)
	switch {
	case !ok:
		return text, beyondISO.MatchString(text)
	case kind == row.Date && len(text) == len(time.DateOnly):
		return text, true
	case kind == row.Date:
		return at.Format(time.DateOnly), true
	case kind == row.Timestamp:
		return at.Round(time.Microsecond).Format("2006-01-02 15:04:05.999999"), true
	default:
		return string(row.AppendTime(nil, kind, at.Round(time.Microsecond))), true
	}
}
