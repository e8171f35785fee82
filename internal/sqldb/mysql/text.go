package mysql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// This file has the forms of text, which depend on its character set and collation.

// Without an index, the servers sort some text in another order than they compare it in, by which
// pages would lose and repeat rows. The names with 0900 mean these only on MariaDB.
var (
	// unevenCollation has that fault for any text.
	unevenCollation = regexp.MustCompile(`^(big5_chinese|euckr_korean|latin7|tis620)_|_czech_cs$`)
	// unpaddedCollation has it for a CHAR, and for text that ends in a NUL.
	unpaddedCollation = regexp.MustCompile(`nopad|_0900_`)
	// layeredCollation has it where the column's full length does not fit a sort.
	layeredCollation = regexp.MustCompile(`_w2$|(uca1400|_0900).*_(as_ci|cs)$`)
	// wholeCharset matches the collations whose text has a counterpart in UTF-8, and only one.
	wholeCharset = regexp.MustCompile(`^(binary$|(utf8|utf8mb3|utf8mb4|latin1)_)`)
)

// The most that a character takes in a sort, as far as its order depends on it.
const bytesPerCharacter, bytesPerLayeredCharacter = 8, 48

func (s session) adaptText(f form, sent dataType) {
	f.Append = appendText // UUID and INET6 too, which are of no kind
	if !wholeCharset.MatchString(f.collation) {
		f.adaptLegacyText()
	}
	unpadded := s.isMariaDB && unpaddedCollation.MatchString(f.collation)
	layered := s.isMariaDB && layeredCollation.MatchString(f.collation)
	if unevenCollation.MatchString(f.collation) || unpadded && sent.name == "char" || layered && !s.fitsSort(f, bytesPerLayeredCharacter) {
		f.Key, f.Order, f.Compare = f.cast("BINARY"), f.cast("BINARY"), compareAs(f.cast("BINARY"), bytesBound)
		s.limitKeys(f, "LENGTH("+f.column+")")
		return
	}
	s.limitKeys(f, fmt.Sprintf("GREATEST(4 * CHAR_LENGTH(%s), LENGTH(WEIGHT_STRING(%[1]s)))", f.column))
	if unpadded {
		f.refuseKeys("ORD(RIGHT("+f.column+", 1)) = 0 AND LENGTH("+f.column+") > 0", "ends in a NUL in some rows, which its collation cannot sort; choose another key")
	}
}

// adaptLegacyText is for a character set in which the server would give "?" for the bytes that
// it cannot convert. Such a value is left as it is, after a byte that no UTF-8 has, and so is a bad
// record. A key is never converted.
func (f form) adaptLegacyText() {
	converted := "CONVERT(" + f.column + " USING utf8mb4)"
	withMarksTwice := func(text string) string { return "CHAR_LENGTH(REPLACE(" + text + ", '?', '??'))" }
	f.selectAs(fmt.Sprintf("CASE WHEN %s > %s THEN CONCAT(x'ff', %s) ELSE CONVERT(%s USING binary) END",
		withMarksTwice(converted), withMarksTwice(f.column), f.cast("BINARY"), converted))
	charset, _, _ := strings.Cut(f.collation, "_")
	f.Key = f.cast("BINARY")
	f.Compare = compareAs(f.column, func(value any, bind func(any) string) string { return "_" + charset + " " + bytesBound(value, bind) })
}

// fitsSort reports whether the longest value that the column is declared to take is sorted whole.
func (s session) fitsSort(f form, perCharacter int) bool {
	longest, err := strconv.Atoi(f.declared.size)
	return err == nil && longest*perCharacter <= s.sortLength
}

// limitKeys refuses the values that are sorted by only a part of them, given their length in a sort.
func (s session) limitKeys(f form, length string) {
	const overhead = 8
	isFixed := f.declared.name != "" && f.declared.family == unknown // as a UUID is
	if !isFixed && !s.fitsSort(f, bytesPerCharacter) {
		f.refuseKeys(fmt.Sprintf("%s + %d > %d", length, overhead, s.sortLength),
			fmt.Sprintf("has values that are too long to be sorted whole, as max_sort_length is %d; choose a shorter key", s.sortLength))
	}
}

func (f form) refuseKeys(condition, problem string) {
	f.KeyFlaws = append(f.KeyFlaws, sqldb.Flaw{Condition: condition, Problem: problem})
}
