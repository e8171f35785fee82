package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/unzip"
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
	decoder *xml.Decoder
	depth   int
	// read counts the bytes so far, and tokenStart those before the latest token.
	read, tokenStart int64
}

// openPart returns a part that is within its root element, or has an error.
func (w *workbook) openPart(name string) *part {
	p := &part{File: w.part(name), onRead: w.onRead}
	if p.File == nil {
		p.err = damaged("it lacks %s", name)
	} else if p.content, p.err = unzip.Open(p.File); p.err == nil {
		p.decoder = xml.NewDecoder(driver.UntilDone(w.ctx, p))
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

// Read is for the decoder, which would hold a token of any size.
func (p *part) Read(b []byte) (int, error) {
	if p.read-p.tokenStart > maxToken {
		p.fail("a tag or a text is longer than %d MiB", maxToken>>20)
		return 0, p.err
	}
	p.onRead()
	n, err := p.content.Read(b)
	p.read += int64(n)
	return n, err
}

// close returns the part's error.
func (p *part) close() error {
	if p.decoder != nil {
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

// token returns nil once there is an error.
func (p *part) token() xml.Token {
	if p.err != nil {
		return nil
	}
	p.tokenStart = p.read
	token, err := p.decoder.Token()
	if err != nil {
		p.explain(err)
		return nil
	}
	switch token.(type) {
	case xml.StartElement:
		if p.depth++; p.depth > maxDepth {
			p.fail("the XML is nested too deeply")
		}
	case xml.EndElement:
		p.depth--
	}
	return token
}

func (p *part) explain(err error) {
	switch syntax, malformed := errors.AsType[*xml.SyntaxError](err); {
	case errors.Is(err, io.EOF), malformed && syntax.Msg == "unexpected EOF":
		p.fail(cutShort)
	case malformed:
		p.fail("the XML is malformed (%.100s)", syntax.Msg)
	default:
		p.err = err
	}
}

const cutShort = "the XML is cut short"

// child returns the next element that is directly within the open one at that depth.
func (p *part) child(depth int) (_ element, found bool) {
	for p.depth >= depth && p.err == nil {
		if start, ok := p.token().(xml.StartElement); ok && p.depth == depth+1 {
			return element(start), true
		}
	}
	return element{}, false
}

// children yields the elements within the one that has just started, by their names without any
// namespace, as that differs in strict workbooks. What the loop leaves unread of one is skipped.
func (p *part) children() iter.Seq2[string, element] {
	return func(yield func(string, element) bool) {
		for depth := p.depth; ; {
			if e, found := p.child(depth); !found || !yield(e.Name.Local, e) {
				return
			}
		}
	}
}

// appendText appends the text of the element that has just started.
func (p *part) appendText(to []byte) []byte {
	for depth := p.depth; p.depth >= depth && p.err == nil; {
		if text, ok := p.token().(xml.CharData); ok {
			if to = append(to, text...); len(to) > maxToken {
				p.fail("a text is longer than %d MiB", maxToken>>20)
			}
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

type element xml.StartElement

// attr returns "" for an attribute that is missing.
func (e element) attr(name string) string {
	for i := range e.Attr {
		if a := &e.Attr[i]; a.Name.Local == name && a.Name.Space != "xmlns" {
			return a.Value
		}
	}
	return ""
}

func (e element) is(name string) bool { return e.attr(name) == "1" || e.attr(name) == "true" }
