package mysql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file compares a column with a key's value, in the order that the column sorts in.

type (
	// A comparison is a form's Compare.
	comparison = func(operator string, value any, bind func(any) string) string
	// A bound writes a value so that the server compares it exactly, and can look it up in an index.
	bound func(value any, bind func(any) string) string
)

func compareAs(column string, write bound) comparison {
	return func(operator string, value any, bind func(any) string) string {
		return column + " " + operator + " " + write(value, bind)
	}
}

// textBound takes the column's collation.
func textBound(value any, bind func(any) string) string {
	if value == "" {
		return "SPACE(0)" // MariaDB has a mode in which an empty argument is NULL
	}
	return bind(value)
}

func bytesBound(value any, _ func(any) string) string { return fmt.Sprintf("x'%x'", value) }

var (
	exactNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	exactTime   = regexp.MustCompile(`^[-\d :.]+$`)
)

// timeBound is a literal, as MySQL would take the argument 20:00:00 for a date.
func timeBound(of string) bound {
	return func(value any, bind func(any) string) string {
		if text := fmt.Sprint(value); exactTime.MatchString(text) {
			return "CAST('" + text + "' AS " + of + ")"
		}
		return bind(value)
	}
}

// numberBound is a literal, as an argument of many digits would be compared as a float.
func numberBound(value any, bind func(any) string) string {
	if f, ok := value.(float64); ok {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	if text := fmt.Sprint(value); exactNumber.MatchString(text) {
		return text
	}
	return bind(value)
}

// compareDate goes by the column's text where the value is no date, since sql_mode may make that NULL.
func compareDate(column, text string) comparison {
	return func(operator string, value any, bind func(any) string) string {
		given := strings.TrimSuffix(fmt.Sprint(value), "+00:00")
		if _, isDate := row.ParseTime(given); !isDate || isZeroDate([]byte(given)) {
			return compareAs(text, textBound)(operator, given, bind)
		}
		return compareAs(column, timeBound("DATETIME(6)"))(operator, given, bind)
	}
}

var enumMember = regexp.MustCompile(`'(?:[^']|'')*'`)

// compareEnum lists the numbers that pass, if they are known, as an index of an ENUM serves no range.
func compareEnum(column string, declared dataType) comparison {
	byNumber, last := compareAs(column+" + 0", numberBound), int64(len(enumMember.FindAllString(declared.size, -1)))
	return func(operator string, value any, bind func(any) string) string {
		own, err := strconv.ParseInt(fmt.Sprint(value), 10, 64)
		if err != nil || last == 0 {
			return byNumber(operator, value, bind)
		}
		var passing []int64
		for n := range last + 1 { // 0 is the value that was refused
			if n < own && operator[0] == '<' || n > own && operator[0] == '>' || n == own && strings.HasSuffix(operator, "=") {
				passing = append(passing, n)
			}
		}
		if len(passing) == 0 {
			return "FALSE"
		}
		return column + " IN (" + sqldb.Integers(passing) + ")"
	}
}
