package format

import (
	"bytes"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/partition"
)

// This file is a worker's side of reading a file by its ranges, and delegate.go the
// manager's. Both find records with [textReader.scan], so they find the same ones.

// DivisibleSyntax is implemented by a [Syntax] whose records can be found from the end of
// any earlier one.
type DivisibleSyntax interface {
	// Framing is that of every file with this layout whose own is Divisible, except
	// that it needs no Watch.
	Framing(Layout) Framing
}

// An Excerpt is some text of a file, which is UTF-8.
type Excerpt struct {
	Text            []byte
	Layout          Layout
	Header, Comment []byte
}

var errIndivisible = errors.New("this worker cannot read its format by ranges; deploy the manager's build")

func (e Excerpt) framing() (Framing, error) {
	syntax, ok := e.Layout.Syntax.(DivisibleSyntax)
	if !ok {
		return Framing{}, errIndivisible
	}
	return syntax.Framing(e.Layout), nil
}

func (e Excerpt) reader(text []byte, line int64, final bool) *textReader {
	return &textReader{File: textfile.Of(text, line, final), info: Info{Layout: e.Layout, Header: e.Header}, comment: e.Comment}
}

// records leaves the warnings to the manager.
func (r *textReader) records(f Framing, visit Visitor) error {
	f.Warn = nil
	return r.scan(&pass{Framing: f, visit: visit})
}

// Records visits those of an excerpt that is just what a survey has covered.
func (e Excerpt) Records(firstLine int64, visit Visitor) error {
	f, err := e.framing()
	if err != nil {
		return err
	}
	return e.reader(e.Text, firstLine, true).records(f, visit)
}

// maxSampleBytes keeps a survey far smaller than its split.
const maxSampleBytes = 32 << 10

var errIrregular = errors.New("the split is for the manager to read")

// Survey describes a split, whose blocks are the excerpt. It gives each record to digest,
// and leaves the Digest and the Evidence to the caller.
func (e Excerpt) Survey(split partition.Split, digest func(record []byte)) (s partition.Survey, err error) {
	f, err := e.framing()
	if err != nil {
		return s, err
	}
	start := e.guessStart(f, e.Text[:split.From-split.Offset], (split.To-split.From)/64)
	text := e.Text[start : split.To-split.Offset]
	r := e.reader(text, 0, false)
	var seen visited
	var length int64
	samples := sampler{framing: f, watched: split.Watched}
	p := &pass{Framing: f}
	p.Warn, p.visit = nil, func(record *Record) error {
		if record.Fault != nil || !samples.see(record, r.Line() > record.Line+1) {
			return errIrregular
		}
		seen.see(record)
		digest(record.Bytes)
		// What follows the last record belongs to the next split.
		length, s.Lines, s.Blanks, s.Comments = r.Offset(), r.Line(), p.blanks, r.comments
		return nil
	}
	if r.scan(p) != nil { // the manager will find the same, unless the guess was wrong
		return partition.Survey{}, nil //nolint:nilerr // it is no fault of this worker's
	}
	s.Start = split.Offset + start
	s.End, s.Hash, s.NotASCII = s.Start+length, xxh3.Hash(text[:length]), !textfile.IsASCII(text[:length])
	s.Records, s.Tags, s.Samples = seen.count, seen.tags, samples.list
	s.Last = partition.Sample{Bytes: seen.last[:seen.lastLength], Line: seen.lastLine}
	return s, nil
}

// guessStart returns where the last whole record in text seems to end. It starts at a line
// at least runUp bytes back: if that is within quotes, the next quoted field or so puts it right.
func (e Excerpt) guessStart(f Framing, text []byte, runUp int64) int64 {
	from := int64(bytes.LastIndexAny(text[:max(int64(len(text))-runUp, 0)], "\r\n") + 1)
	r, end := e.reader(text[from:], 0, false), from
	_ = r.records(f, func(*Record) error { end = from + r.Offset(); return nil }) // any guess will do
	return end
}

// A sampler keeps the first record of each kind. No later one could cause a warning.
type sampler struct {
	framing Framing
	watched byte

	kinds map[recordKind]bool
	list  []partition.Sample
	size  int
}

type recordKind struct {
	warned, tagged, remark bool
	watched                WatchKind
}

// see reports whether the samples are still small enough.
func (s *sampler) see(record *Record, joined bool) bool {
	text := record.Bytes
	if len(text) == 0 {
		return true
	}
	kind := recordKind{warned: joined && s.framing.Warn != nil && s.framing.Warn(text) != nil}
	if text[0] == UsualComment[0] {
		kind.tagged, kind.remark = true, IsRemark(text)
	}
	if s.watched != 0 && s.framing.Kind != nil && bytes.IndexByte(text, s.watched) >= 0 {
		kind.watched = s.framing.Kind(s.watched, text)
	}
	if kind != (recordKind{}) && !s.kinds[kind] {
		if s.kinds == nil {
			s.kinds = map[recordKind]bool{}
		}
		s.kinds[kind], s.size = true, s.size+len(text)
		s.list = append(s.list, partition.Sample{Bytes: bytes.Clone(text), Line: record.Line, Joined: joined})
	}
	return s.size <= maxSampleBytes
}
