package wire

import (
	"encoding/binary"
	"iter"
)

// Form says how a record's bytes are to be read.
type Form uint8

const (
	// Raw bytes are for the reader's decoder.
	Raw Form = iota
	// Item bytes are a typed item in CBOR.
	Item
	// Unreadable bytes were rejected by the reader.
	Unreadable
)

// Record is one record of a chunk. On the wire it is its form, its line, and
// its bytes after their length; an unreadable one then has its reason likewise.
// The numbers are varints.
type Record struct {
	Form   Form
	Line   int64
	Bytes  []byte
	Reason string
}

// AppendRecord appends r to a message under construction.
func AppendRecord(message []byte, r Record) []byte {
	message = binary.AppendUvarint(append(message, byte(r.Form)), uint64(r.Line))
	message = append(binary.AppendUvarint(message, uint64(len(r.Bytes))), r.Bytes...)
	if r.Form == Unreadable {
		message = append(binary.AppendUvarint(message, uint64(len(r.Reason))), r.Reason...)
	}
	return message
}

// CutRecord reads the record at the start of body.
func CutRecord(body []byte) (r Record, rest []byte, ok bool) {
	if len(body) == 0 || Form(body[0]) > Unreadable {
		return r, nil, false
	}
	line, size := binary.Uvarint(body[1:])
	if size <= 0 {
		return r, nil, false
	}
	r.Form, r.Line = Form(body[0]), int64(line)
	r.Bytes, rest, ok = cutBytes(body[1+size:])
	if ok && r.Form == Unreadable {
		var reason []byte
		reason, rest, ok = cutBytes(rest)
		r.Reason = string(reason)
	}
	return r, rest, ok
}

func cutBytes(body []byte) (field, rest []byte, ok bool) {
	length, size := binary.Uvarint(body)
	if size <= 0 || length > uint64(len(body)-size) {
		return nil, nil, false
	}
	end := size + int(length)
	return body[size:end:end], body[end:], true
}

// countRecords returns -1 if body is not a whole number of records.
func countRecords(body []byte) (count int64) {
	for ; len(body) > 0; count++ {
		var ok bool
		if _, body, ok = CutRecord(body); !ok {
			return -1
		}
	}
	return count
}

// Records yields each record with its position in the input.
func (c Chunk) Records() iter.Seq2[int64, Record] {
	return func(yield func(int64, Record) bool) {
		for position, body := c.Span.Start, c.body; len(body) > 0; position++ {
			var r Record
			r, body, _ = CutRecord(body) // Decode has checked
			if !yield(position, r) {
				return
			}
		}
	}
}
