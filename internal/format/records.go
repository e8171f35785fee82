package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/tranche/tranche/internal/format/json"
	"github.com/tranche/tranche/internal/location"
)

type visitor func(*location.Record) error

// remarks are what a user should know of a file's lines that are not records.
type remarks struct {
	blanks int64
	// footer is the line where the rows that are skipped at the end start.
	footer int64
	// swallowing is the line of the first record that looks like several.
	swallowing int64
}

func (r *remarks) log(log *slog.Logger, path location.Path) {
	if r.blanks > 0 {
		log.Info(fmt.Sprintf("%s: empty rows left out: %d", path, r.blanks))
	}
	if r.footer > 0 {
		log.Info(fmt.Sprintf("%s: the footer that is left out starts on line %d", path, r.footer))
	}
	if r.swallowing > 0 {
		log.Warn(fmt.Sprintf("%s line %d: quotes join lines that each look like a row; if they are rows, load the file with --no-quotes", path, r.swallowing))
	}
}

// records visits the part's records.
func (p *part) records(visit visitor) (r remarks, err error) {
	if p.footer > 0 {
		visit = holdingBack(p.footer, visit, &r.footer)
	}
	if p.style == json.Array || p.style == json.Sequence {
		visit = onOneLine(visit)
	}
	// With one column, an empty line between others is how NULL is written.
	blankIsNull := p.layout.Format == CSV && p.layout.Width == 1
	var record, null location.Record
	for split := p.split(); ; {
		if err := p.file.Next(split, &record); errors.Is(err, io.EOF) {
			return r, nil
		} else if err != nil {
			return r, err
		}
		if p.isBlank(record.Bytes) {
			r.blanks += 1 + p.file.SkipEmptyLines()
			continue
		}
		if p.repeatsHeader(record.Bytes) {
			record.Fault = errHeaderAgain
		}
		if p.file.Line() > record.Line+1 && r.swallowing == 0 && p.looksLikeRows(record.Bytes) {
			r.swallowing = record.Line
		}
		for ; blankIsNull && r.blanks > 0; r.blanks-- {
			null.Line = record.Line - r.blanks
			if err := visit(&null); err != nil {
				return r, err
			}
		}
		if err := visit(&record); err != nil {
			return r, err
		}
	}
}

// looksLikeRows reports whether a record has several lines, each with a row's
// delimiters, as when two stray quotes happen to pair up.
func (p *part) looksLikeRows(record []byte) bool {
	if p.layout.Format != CSV || p.layout.Width == 1 {
		return false
	}
	lines := 0
	for line := range bytes.Lines(record) {
		if lines++; bytes.Count(line, []byte{p.layout.Delimiter}) != p.layout.RowWidth-1 {
			return false
		}
	}
	return lines > 1
}

var errHeaderAgain = errors.New("the record repeats the header, as where files were joined; load the files themselves, or remove it")

func (p *part) repeatsHeader(record []byte) bool {
	const mark = "\ufeff"
	header := p.header.Bytes
	return p.layout.Width > 1 && len(header) > 0 && len(record) <= len(header)+len(mark) && bytes.Equal(bytes.TrimPrefix(record, []byte(mark)), header)
}

// holdingBack never passes on the last count records. It keeps the line of the
// first of them in start.
func holdingBack(count int, visit visitor, start *int64) visitor {
	held, seen := make([]location.Record, count), 0
	return func(record *location.Record) error {
		oldest := &held[seen%count]
		if seen++; seen > count {
			if err := visit(oldest); err != nil {
				return err
			}
		}
		*oldest = location.Record{Bytes: append(oldest.Bytes[:0], record.Bytes...), Line: record.Line, Fault: record.Fault}
		*start = held[max(seen, count)%count].Line
		return nil
	}
}

func onOneLine(visit visitor) visitor {
	var line []byte
	return func(record *location.Record) error {
		if bytes.IndexByte(record.Bytes, '\n') >= 0 || bytes.IndexByte(record.Bytes, '\r') >= 0 {
			line = json.AppendOneLine(line[:0], record.Bytes)
			record.Bytes = line
		}
		return visit(record)
	}
}
