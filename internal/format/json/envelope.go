package json

import (
	"fmt"
	"strings"

	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Objects are followed to a depth of maxDepth, and by names of up to maxName bytes.
const (
	maxDepth = 32
	maxName  = 1024
)

// An envelope is an object that holds the records in an array, at the path root.
// This is the state of a pass over one or more. It needs no more of the text at a time
// than a key or a record, so the other members may have any size.
type envelope struct {
	root string
	// outer finds the envelopes, and has enter take the first byte of each.
	outer textfile.Split

	// objects has, for each that is open, the length of its members' prefix in path.
	objects []int
	path    []byte
	expects byte // one of " : , or else 0, for a value

	// At most one of these is under way.
	records *array
	passing passage

	// reached is the length of the longest start of root that has been a path.
	reached int
	found   bool
	outline outline
}

func newEnvelope(root string, s style) *envelope {
	e := &envelope{root: root}
	if e.outer = sequenceOf(e.enter); s == arrayStyle {
		e.outer = (&array{element: e.enter}).split
	}
	return e
}

func (e *envelope) enter(text []byte, _ bool) (textfile.Cut, error) {
	if text[0] != '{' {
		return textfile.Cut{}, fmt.Errorf("%s is not a JSON object, so it has no %s", excerpt(text), e.root)
	}
	*e = envelope{root: e.root, outer: e.outer, objects: append(e.objects, 0), expects: '"'}
	return passed(1), nil
}

func (e *envelope) split(text []byte, final bool) (textfile.Cut, error) {
	switch spaces := len(text) - len(skipSpace(text)); {
	case len(e.objects) == 0:
		return e.outer(text, final)
	case e.records != nil && !e.records.closed:
		return e.records.split(text, final)
	case len(text) == 0 && final && !e.found:
		return textfile.Cut{}, fmt.Errorf("%w before %s; %w", errCutShort, e.root, e.outline.advice())
	case len(text) == 0 && final:
		return textfile.Cut{}, errCutShort
	case e.passing.underWay():
		length := e.passing.advance(text)
		e.outline.grow(length)
		return skip(text, length, final), nil
	case spaces > 0 || len(text) == 0:
		return skip(text, spaces, final), nil
	}
	switch c := text[0]; {
	case e.expects == 0:
		return e.value(text, final)
	case c == '}' && e.expects != ':':
		return e.leave()
	case c != e.expects:
		return textfile.Cut{}, fmt.Errorf("the JSON lacks a %c before %s", e.expects, excerpt(text))
	case c == '"':
		return e.key(text, final)
	case c == ':':
		e.expects = 0
	default:
		e.expects = '"'
	}
	return passed(1), nil
}

func (e *envelope) key(text []byte, final bool) (textfile.Cut, error) {
	length := stringLength(text)
	if length < 0 {
		return incomplete(final)
	}
	key, err := row.JSONField(text[:length])
	if err != nil {
		return textfile.Cut{}, fmt.Errorf("in the key %s, %w", parse.Excerpt(text[:length]), err)
	}
	name := keyEscaper.Replace(string(key.Text[:min(len(key.Text), maxName)]))
	e.path, e.expects = append(e.path[:e.objects[len(e.objects)-1]], name...), ':'
	if e.leadsToRoot() {
		if len(e.path) <= e.reached {
			return textfile.Cut{}, fmt.Errorf("the JSON object has the key %s twice", e.path)
		}
		e.reached = len(e.path)
	}
	return skip(text, length, final), nil
}

func (e *envelope) leadsToRoot() bool {
	rest, starts := strings.CutPrefix(e.root, string(e.path))
	return starts && len(e.path) > 0 && (rest == "" || rest[0] == '.')
}

func (e *envelope) value(text []byte, final bool) (textfile.Cut, error) {
	length := 1
	switch c := text[0]; {
	case c == '[' && len(skipSpace(text[1:])) == 0:
		return incomplete(final) // the outline wants its first element
	case c == '[' && e.root != "" && string(e.path) == e.root:
		e.records, e.found = &array{element: splitValue, opened: true}, true
	case c == '{' && len(e.objects) < maxDepth:
		e.outline.add(e.path, text)
		e.path = append(e.path, '.')
		e.objects, e.expects = append(e.objects, len(e.path)), '"'
		return passed(1), nil
	case c == '{', c == '[', c == '"':
		e.outline.add(e.path, text)
		e.passing.start(c)
	default:
		cut, err := splitValue(text, final)
		if length = cut.Advance; length == 0 {
			return cut, err
		}
		e.outline.add(e.path, text)
	}
	e.expects = ','
	return passed(length), nil
}

func (e *envelope) leave() (textfile.Cut, error) {
	e.objects, e.expects = e.objects[:len(e.objects)-1], ','
	switch {
	case len(e.objects) > 0 || e.found:
		return passed(1), nil
	case e.reached == len(e.root):
		return textfile.Cut{}, fmt.Errorf("in the JSON object, %s is not an array; %w", e.root, e.outline.advice())
	default:
		return textfile.Cut{}, fmt.Errorf("the JSON object has no %s; %w", e.root, e.outline.advice())
	}
}

// A passage is the way through a string, array or object that arrives in parts. Like
// valueLength, it minds only strings and brackets.
type passage struct {
	depth             int
	inString, escaped bool
}

func (p *passage) start(first byte) { p.advance([]byte{first}) }
func (p *passage) underWay() bool   { return p.depth > 0 || p.inString }

// advance returns how much of text belongs to the value.
func (p *passage) advance(text []byte) int {
	for i, c := range text {
		switch {
		case p.escaped:
			p.escaped = false
		case c == '"':
			p.inString = !p.inString
		case p.inString:
			p.escaped = c == '\\'
		case c == '{' || c == '[':
			p.depth++
		case c == '}' || c == ']':
			p.depth--
		}
		if !p.underWay() {
			return i + 1
		}
	}
	return len(text)
}
