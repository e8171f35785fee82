package parquet

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/parquet/column"
	"github.com/tranche/tranche/internal/location/textfile"
)

// delimiter lies between a record's fields.
const delimiter = '\t'

// An assembler puts a file's columns together as records. It serves one goroutine.
type assembler struct {
	column.Group
	fields []*node
	// cursors has one for each leaf.
	cursors []*column.Cursor

	line line
	// text is scratch space for a nested scalar.
	text []byte
	// variantNames is the metadata of the variant that is being read.
	variantNames []byte
}

// readRows visits count rows, from the one that has first others before it.
func (f *file) readRows(first, count int64, visit format.Visitor) error {
	a := &assembler{Group: column.Group{File: f.content}, fields: f.schema.fields}
	for _, leaf := range f.schema.leaves {
		a.cursors = append(a.cursors, a.NewCursor(leaf))
	}
	record, allowance := format.Record{Line: first}, f.maxText()
	for group, part := range f.groupsOf(first, count) {
		for i, cursor := range a.cursors {
			cursor.Open(&group.Columns[i].Chunk)
			cursor.SkipRows(part.first)
		}
		for range part.count {
			record.Bytes, record.Line = a.nextRecord(), record.Line+1
			if allowance -= int64(len(record.Bytes)); allowance < 0 {
				return errExpansion
			}
			if a.Err != nil {
				return fmt.Errorf("at row %d, %w", record.Line, a.Err)
			}
			if err := visit(&record); err != nil {
				return err
			}
		}
		if part.first+part.count == group.NumRows {
			for _, cursor := range a.cursors {
				cursor.CheckEnd()
			}
		}
		if a.Err != nil {
			return a.Err
		}
	}
	return nil
}

func (a *assembler) nextRecord() []byte {
	out := a.line.start()
	for _, field := range a.fields {
		present := true
		if !field.isScalar() {
			out, present = a.appendNested(out, field)
		} else if value := a.cursors[field.firstLeaf].Next(); value == nil {
			present = false
		} else if field.scalar.isText {
			out = appendShort(out, value)
		} else {
			out = field.scalar.appendText(out, value)
		}
		if !a.fits(out) {
			return nil
		}
		out = a.line.endField(out, present)
	}
	return a.line.finish(out)
}

// appendShort is append, but copies a short text with no branch on its length.
func appendShort(out, text []byte) []byte {
	type block = [32]byte
	if room := out[len(out):]; len(text) <= len(block{}) && min(cap(text), cap(room)) >= len(block{}) {
		copied := block(text[:len(block{})])
		*(*block)(room[:len(block{})]) = copied
		return out[:len(out)+len(text)]
	}
	return append(out, text...)
}

var errTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", textfile.MaxRecord>>20)

// fits reports whether to go on with a record.
func (a *assembler) fits(out []byte) bool {
	if len(out) > textfile.MaxRecord {
		a.Fail(errTooLong)
	}
	return a.Err == nil
}

// A line makes a record of delimited text. Few need quotes, so it looks for those only at the end.
type line struct {
	plain, quoted []byte
	// ends has the end of each field in plain, or -1 for NULL.
	ends     []int
	hasEmpty bool
}

func (l *line) start() []byte {
	l.ends, l.hasEmpty = l.ends[:0], false
	return slices.Grow(l.plain[:0], 1024)
}

func (l *line) endField(out []byte, present bool) []byte {
	if !present {
		l.ends = append(l.ends, -1)
		return append(out, delimiter)
	}
	l.hasEmpty = l.hasEmpty || len(out) == 0 || out[len(out)-1] == delimiter
	l.ends = append(l.ends, len(out))
	return append(out, delimiter)
}

func (l *line) finish(out []byte) []byte {
	if l.plain = out; !l.hasEmpty && !needsQuotes(out, len(l.ends)) {
		return out[:len(out)-1]
	}
	l.quoted = l.quoted[:0]
	start := 0
	for _, end := range l.ends {
		if end < 0 {
			end = start
		} else {
			l.quoted = appendField(l.quoted, out[start:end])
		}
		l.quoted, start = append(l.quoted, delimiter), end+1
	}
	return l.quoted[:len(l.quoted)-1]
}

func needsQuotes(text []byte, delimiters int) bool {
	return bytes.Count(text, []byte{delimiter}) != delimiters || bytes.IndexByte(text, '"') >= 0 || bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

// appendField appends a field that is not NULL.
func appendField(out, text []byte) []byte {
	if len(text) > 0 && !needsQuotes(text, 0) {
		return append(out, text...)
	}
	out = append(out, '"')
	for part := range bytes.SplitSeq(text, []byte{'"'}) {
		out = append(append(out, part...), `""`...)
	}
	return out[:len(out)-1]
}
