package xlsx

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/unzip"
	"github.com/tranche/tranche/internal/record/parse"
)

const (
	// maxToken bounds a tag or a text, in bytes. A cell's text has at most 32,767 characters.
	maxToken = 1 << 20
	maxDepth = 64
)

// A part is one of a workbook's XML files, which is read as a stream. Its first error
// ends all its loops, and stays in err.
type part struct {
	*zip.File
	err error

	content io.ReadCloser
	onRead  func()
	// read counts the bytes so far.
	read   int64
	tokens *bufio.Scanner
	// open names the elements that have not ended. isEmpty says that the latest has no end tag.
	open    []string
	latest  element
	isEmpty bool
}

// openPart returns a part that is within its root element, or has an error.
func (w *workbook) openPart(name string) *part {
	p := &part{File: w.part(name), onRead: w.onRead}
	if p.File == nil {
		p.err = damaged("it lacks %s", name)
	} else if p.content, p.err = unzip.Open(p.File); p.err == nil {
		p.tokens = bufio.NewScanner(driver.UntilDone(w.ctx, p))
		p.tokens.Buffer(make([]byte, 32<<10), maxToken)
		p.tokens.Split(splitXML)
		p.child(0)
	}
	return p
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("it is damaged: %s; get another copy, or open it in a spreadsheet and save it again", fmt.Sprintf(format, args...))
}

func (p *part) fail(format string, args ...any) {
	if p.err == nil {
		p.err = damaged("in %s, %s", p.Name, fmt.Sprintf(format, args...))
	}
}

func (p *part) Read(b []byte) (int, error) {
	p.onRead()
	n, err := p.content.Read(b)
	p.read += int64(n)
	return n, err
}

// close returns the part's error.
func (p *part) close() error {
	if p.tokens != nil {
		_ = p.content.Close() // it was only read
	}
	return p.err
}

// finish is close for a part whose root has ended. Reading on checks its checksum.
func (p *part) finish() error {
	if p.err == nil {
		_, p.err = io.Copy(io.Discard, p)
	}
	return p.close()
}

// next reads a token, and reports whether it starts an element. It leaves any text as it is written.
func (p *part) next() (text []byte, starts bool) {
	if p.isEmpty {
		p.open, p.isEmpty = p.open[:len(p.open)-1], false
		return nil, false
	}
	if !p.tokens.Scan() {
		p.explain(p.tokens.Err())
		return nil, false
	}
	switch token := p.tokens.Bytes(); {
	case token[0] != '<', token[1] == '!' && bytes.HasPrefix(token, []byte(cdataStart)):
		return token, false
	case token[1] == '!', token[1] == '?':
	case token[1] == '/':
		if last := len(p.open) - 1; last >= 0 && p.open[last] == string(bytes.TrimSpace(token[2:len(token)-1])) {
			p.open = p.open[:last]
		} else {
			p.malformed(token)
		}
	default:
		tag, isEmpty := bytes.CutSuffix(token[1:len(token)-1], []byte{'/'})
		if !p.latest.parse(string(tag)) {
			p.malformed(token)
		}
		if p.open, p.isEmpty = append(p.open, p.latest.name), isEmpty; len(p.open) > maxDepth {
			p.fail("the XML is nested too deeply")
		}
		return nil, p.err == nil
	}
	return nil, false
}

func (p *part) malformed(token []byte) { p.fail("the XML is malformed at %s", parse.Excerpt(token)) }

// explain says why there are no more tokens.
func (p *part) explain(err error) {
	switch {
	case err == nil:
		p.fail(cutShort)
	case errors.Is(err, bufio.ErrTooLong):
		p.fail("a tag or a text is longer than %d MiB", maxToken>>20)
	default:
		p.err = err
	}
}

const cutShort = "the XML is cut short"

// child moves to the next element that is directly within the open one at that depth.
func (p *part) child(depth int) (name string, found bool) {
	for len(p.open) >= depth && p.err == nil {
		if _, starts := p.next(); starts && len(p.open) == depth+1 {
			return localName(p.latest.name), true
		}
	}
	return "", false
}

// children yields the elements within the one that has just started, by their local names.
// What the loop leaves unread of one is skipped.
func (p *part) children() iter.Seq2[string, element] {
	return func(yield func(string, element) bool) {
		for depth := len(p.open); ; {
			if name, found := p.child(depth); !found || !yield(name, p.latest) {
				return
			}
		}
	}
}

// appendText appends the text of the element that has just started.
func (p *part) appendText(to []byte) []byte {
	for depth := len(p.open); len(p.open) >= depth && p.err == nil; {
		raw, _ := p.next()
		if raw == nil {
			continue
		}
		text, ok := decode(raw)
		if to = append(to, text...); !ok {
			p.malformed(raw)
		} else if len(to) > maxToken {
			p.fail("a text is longer than %d MiB", maxToken>>20)
		}
	}
	return to
}

// appendString appends a string that may be in runs, each with a font of its own. It leaves
// out the phonetic runs, which only say how to pronounce it.
func (p *part) appendString(to []byte) []byte {
	for name := range p.children() {
		switch name {
		case "t":
			to = p.appendText(to)
		case "r":
			to = p.appendString(to)
		}
	}
	return to
}
