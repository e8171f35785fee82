package parquet

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/json"
	"github.com/tranche/tranche/internal/format/parquet/column"
	"github.com/tranche/tranche/internal/record/row"
)

var errOutOfStep = fmt.Errorf("%w: the parts of a nested value do not agree", column.ErrDamaged)

// appendNested appends a top field that is no scalar, as JSON.
func (a *assembler) appendNested(out []byte, field *node) (_ []byte, present bool) {
	if field.repetition == spec.Optional && a.skipIfAbsent(field) {
		return out, false
	}
	out = a.appendJSON(out, field)
	for _, cursor := range a.cursors[field.firstLeaf:field.endLeaf] {
		if cursor.Repetition() != 0 {
			a.Fail(errOutOfStep)
		}
	}
	return out, true
}

// skipIfAbsent reports whether a node is NULL or an empty list. Each of its leaves then has one entry that says so.
func (a *assembler) skipIfAbsent(n *node) bool {
	if n.repetition == spec.Required || a.cursors[n.firstLeaf].Definition() >= n.defined {
		return false
	}
	for _, cursor := range a.cursors[n.firstLeaf:n.endLeaf] {
		if cursor.Definition() >= n.defined {
			a.Fail(errOutOfStep)
		}
		cursor.Next()
	}
	return true
}

func (a *assembler) appendJSON(out []byte, n *node) []byte {
	switch {
	case n.repetition == spec.Repeated && n.shape == entryShape:
		return a.appendEach(out, n, "{}", a.appendEntry)
	case n.repetition == spec.Repeated:
		return a.appendEach(out, n, "[]", a.appendPresent)
	case a.skipIfAbsent(n):
		return append(out, "null"...)
	}
	return a.appendPresent(out, n)
}

// appendEach appends the occurrences of a repeated node, within brackets.
func (a *assembler) appendEach(out []byte, n *node, brackets string, appendOne func([]byte, *node) []byte) []byte {
	out = append(out, brackets[0])
	for more := !a.skipIfAbsent(n); more; {
		out = appendOne(out, n)
		if more = a.cursors[n.firstLeaf].Repetition() == n.repeated && a.fits(out); more {
			out = append(out, ',')
		}
	}
	return append(out, brackets[1])
}

// appendPresent appends one occurrence of a node that is there.
func (a *assembler) appendPresent(out []byte, n *node) []byte {
	switch n.shape {
	case scalarShape:
		return a.appendScalar(out, n.scalar, a.take(n))
	case wrapperShape:
		return a.appendJSON(out, n.children[0])
	case variantShape:
		a.variantNames = append(a.variantNames[:0], a.take(n.child("metadata"))...)
		return a.appendVariantOrNull(out, n)
	}
	separator := byte('{')
	for _, child := range n.children {
		out, separator = a.appendJSON(appendKey(append(out, separator), child.name), child), ','
	}
	return append(out, '}')
}

// take returns the value of a leaf that must have one.
func (a *assembler) take(n *node) []byte {
	value := a.cursors[n.firstLeaf].Next()
	if value == nil {
		a.Fail(errOutOfStep)
	}
	return value
}

func appendKey[S string | []byte](out []byte, key S) []byte {
	return append(json.AppendString(out, key), ':')
}

func (a *assembler) appendEntry(out []byte, n *node) []byte {
	start := len(out)
	if out = a.appendJSON(out, n.children[0]); !bytes.HasPrefix(out[start:], []byte{'"'}) {
		out = json.AppendString(out[:start], string(out[start:]))
	}
	if out = append(out, ':'); len(n.children) == 1 {
		return append(out, "null"...)
	}
	return a.appendJSON(out, n.children[1])
}

// appendScalar makes a string of whatever JSON has no other way to write.
func (a *assembler) appendScalar(out []byte, s scalar, value []byte) []byte {
	if !a.fits(out) {
		return out
	}
	a.text = s.appendText(a.text[:0], value)
	switch space := bytes.IndexByte(a.text, ' '); {
	case s.Kind == row.Boolean, format.IsNumber(a.text, s.Kind), s.Kind == row.JSON && stdjson.Valid(a.text):
		return append(out, a.text...)
	case (s.Kind == row.Timestamp || s.Kind == row.Instant) && space > 0:
		a.text[space] = 'T'
	}
	return json.AppendString(out, a.text)
}
