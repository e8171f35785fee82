package input

import (
	"bytes"
	"errors"
	"io"

	"github.com/tranche/tranche/internal/jsonrec"
	"github.com/tranche/tranche/internal/textfile"
)

type visitor func(*textfile.Record) error

// records visits the part's records, and counts the empty rows that it left out.
func (p *part) records(visit visitor) (blanks int64, err error) {
	if p.footer > 0 {
		visit = holdingBack(p.footer, visit)
	}
	if p.style == jsonrec.Array || p.style == jsonrec.Sequence {
		visit = onOneLine(visit)
	}
	// With one column, an empty line between others is how NULL is written.
	blankIsNull := p.layout.Format == CSV && p.layout.Width == 1
	var record, null textfile.Record
	for split := p.split(); ; {
		if err := p.file.Next(split, &record); errors.Is(err, io.EOF) {
			return blanks, nil
		} else if err != nil {
			return blanks, err
		}
		if p.isBlank(record.Bytes) {
			blanks++
			continue
		}
		if p.repeatsHeader(record.Bytes) {
			record.Fault = errHeaderAgain
		}
		for ; blankIsNull && blanks > 0; blanks-- {
			null.Line = record.Line - blanks
			if err := visit(&null); err != nil {
				return 0, err
			}
		}
		if err := visit(&record); err != nil {
			return blanks, err
		}
	}
}

var errHeaderAgain = errors.New("the record repeats the header, as where files were joined; load the files themselves, or remove it")

func (p *part) repeatsHeader(record []byte) bool {
	const mark = "\ufeff"
	header := p.header.Bytes
	return p.layout.Width > 1 && len(header) > 0 && len(record) <= len(header)+len(mark) && bytes.Equal(bytes.TrimPrefix(record, []byte(mark)), header)
}

// holdingBack never passes on the last count records.
func holdingBack(count int, visit visitor) visitor {
	held, seen := make([]textfile.Record, count), 0
	return func(record *textfile.Record) error {
		oldest := &held[seen%count]
		if seen++; seen > count {
			if err := visit(oldest); err != nil {
				return err
			}
		}
		*oldest = textfile.Record{Bytes: append(oldest.Bytes[:0], record.Bytes...), Line: record.Line, Fault: record.Fault}
		return nil
	}
}

func onOneLine(visit visitor) visitor {
	var line []byte
	return func(record *textfile.Record) error {
		if bytes.IndexByte(record.Bytes, '\n') >= 0 || bytes.IndexByte(record.Bytes, '\r') >= 0 {
			line = jsonrec.AppendOneLine(line[:0], record.Bytes)
			record.Bytes = line
		}
		return visit(record)
	}
}
