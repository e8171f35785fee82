package jobfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// The limits of a job file. All but maxSize count what aliases expand to.
const (
	maxSize   = 1 << 20
	maxDepth  = 32
	maxValues = 100_000
	maxText   = 4 * maxSize
)

type kind int

const (
	scalar kind = iota
	list
	mapping
)

// A node is a YAML value with its aliases expanded. A scalar is the text that was typed,
// as YAML's own types would drop a key named null and make 8 of 010.
type node struct {
	kind kind
	line int
	text string
	// blank says that nothing follows the key, not even quotes.
	blank   bool
	items   []node
	entries []entry
}

type entry struct {
	key   string
	line  int
	value node
	// written is the key in the file, if that stands for this one.
	written string
}

func (n node) get(key string) (entry, bool) {
	i := slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key })
	if i < 0 {
		return entry{}, false
	}
	return n.entries[i], true
}

// parseYAML reads the one document in text.
func parseYAML(text []byte) (node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth))))
	if err != nil {
		return node{}, err
	}
	var document, next yaml.Node
	if err := loader.Load(&document); errors.Is(err, io.EOF) {
		return node{}, mistakef(1, "the file is empty; it needs a list of steps")
	} else if err != nil {
		return node{}, cmp.Or(encodingMistake(text), syntaxMistake(err))
	}
	if err := loader.Load(&next); err != nil && !errors.Is(err, io.EOF) {
		return node{}, syntaxMistake(err)
	} else if err == nil && (next.Content[0].Kind != yaml.ScalarNode || next.Content[0].Value != "") {
		return node{}, mistakef(next.Line, "a second YAML document starts here; a file is one job, so remove the --- or split the file")
	}
	return new(expander).expand(document.Content[0], 0)
}

// encodingMistake finds the line, which the parser does not tell.
func encodingMistake(text []byte) error {
	if i := slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) }); i >= 0 {
		return mistakef(i+1, "this line is not UTF-8; save the file in that encoding")
	}
	return nil
}

func syntaxMistake(err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return mistakef(1, "this is not valid YAML: %w", err)
	}
	problem := syntax.Message
	if syntax.ContextMsg != "" && syntax.ContextMark.Line != syntax.Mark.Line {
		problem += fmt.Sprintf(", %s from line %d", syntax.ContextMsg, syntax.ContextMark.Line)
	}
	if strings.Contains(problem, "max depth") {
		return tooDeep(syntax.Mark.Line)
	}
	return mistakef(max(syntax.Mark.Line, 1), `this is not valid YAML: %s; use plain spaces, not tabs or no-break ones, and put quotes around a value that starts with * or {, or that has ": " or, within braces, a comma or ${...}`, problem)
}

func tooDeep(line int) error {
	return mistakef(line, "the file is nested more than %d deep, or an alias refers to itself; flatten it", maxDepth)
}

// An expander counts what it has made, since a few aliases can stand for billions of values.
type expander struct{ values, text int }

func (x *expander) expand(from *yaml.Node, depth int) (node, error) {
	n := node{line: from.Line}
	x.values, x.text = x.values+1, x.text+len(from.Value)
	switch {
	case depth > maxDepth:
		return n, tooDeep(n.line)
	case x.values > maxValues || x.text > maxText:
		return n, mistakef(n.line, "with its aliases expanded, the file has more than %d values or %d MiB of text; use defaults, or split the job", maxValues, maxText>>20)
	case from.Style&yaml.TaggedStyle != 0 && from.ShortTag() != "!!str":
		return n, mistakef(n.line, "%s is a YAML tag, which a job file has no use for; put quotes around a value that starts with !", from.Tag)
	}
	switch from.Kind {
	case yaml.AliasNode:
		return x.expand(from.Alias, depth+1)
	case yaml.SequenceNode:
		n.kind = list
		for _, item := range from.Content {
			value, err := x.expand(item, depth+1)
			if err != nil {
				return n, err
			}
			n.items = append(n.items, value)
		}
	case yaml.MappingNode:
		return x.expandMapping(from, depth)
	default:
		n.text, n.blank = from.Value, from.Value == "" && from.Style == 0
	}
	return n, nil
}

func (x *expander) expandMapping(from *yaml.Node, depth int) (node, error) {
	n, lines := node{kind: mapping, line: from.Line}, map[string]int{}
	var merged []node
	for pair := range slices.Chunk(from.Content, 2) {
		key, err := x.expand(pair[0], depth+1)
		if err != nil {
			return n, err
		}
		value, err := x.expand(pair[1], depth+1)
		switch first, repeated := lines[key.text]; {
		case err != nil:
			return n, err
		case key.kind != scalar:
			return n, mistakef(key.line, "a key must be a word; put quotes around a value that starts with {")
		case repeated:
			return n, mistakef(key.line, "key %q is given twice, first on line %d; for several values write a list, and for another step start with a dash", key.text, first)
		case key.text == "<<" && value.kind == list:
			merged = value.items
		case key.text == "<<":
			merged = []node{value}
		default:
			n.entries = append(n.entries, entry{key: key.text, line: key.line, value: value})
		}
		lines[key.text] = key.line
	}
	for _, other := range merged {
		if other.kind != mapping {
			return n, mistakef(lines["<<"], "<< takes an alias of a mapping, or a list of them")
		}
		for _, e := range other.entries {
			if _, own := lines[e.key]; !own {
				n.entries, lines[e.key] = append(n.entries, e), e.line
			}
		}
	}
	return n, nil
}

// text returns the one value of a key.
func (e entry) text() (string, error) {
	switch {
	case e.value.kind != scalar:
		return "", e.mistakef("takes one value; put quotes around one that starts with [ or {")
	case e.value.blank:
		return "", e.mistakef("has no value; give it one, or remove it")
	}
	return e.value.text, nil
}

// values returns the key with each of its values in turn. Those of a mapping are NAME=VALUE.
func (e entry) values() (values []entry, err error) {
	add := func(prefix string, value node) {
		one := e
		one.value, one.line = value, value.line
		_, problem := one.text()
		one.value.text = prefix + value.text
		values, err = append(values, one), cmp.Or(err, problem)
	}
	switch {
	case e.value.kind == list:
		for _, item := range e.value.items {
			if item.kind == mapping {
				return nil, mistakef(item.line, `key %q has an item that YAML takes for a mapping; put quotes around one that has ": "`, cmp.Or(e.written, e.key))
			}
			add("", item)
		}
	case e.value.kind == mapping && takesPairs(e.key):
		for _, pair := range e.value.entries {
			add(pair.key+"=", pair.value)
		}
	default:
		e.value.line = e.line
		add("", e.value)
	}
	return values, err
}

func (e entry) boolean() (bool, error) {
	text, err := e.text()
	if err != nil {
		return false, err
	}
	return parseBool(e, text)
}

func parseBool(e entry, text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, e.mistakef("is true or false, not %q", text)
}
