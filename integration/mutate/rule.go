package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A rule is one entry of the list.
type rule struct {
	// place is where the entry is, as file:line. It also names the mutant.
	place string
	words string
	file  string
	edits []edit
	test  test
}

type edit struct{ old, replacement string }

type test struct{ pkg, pattern string }

func (r rule) String() string { return r.place + ": " + r.words }

func readRules(glob string) (rules []rule, err error) {
	lists, err := filepath.Glob(glob)
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		text, err := os.ReadFile(list)
		if err != nil {
			return nil, err
		}
		some, err := parseRules(filepath.Base(list), string(text))
		if err != nil {
			return nil, err
		}
		rules = append(rules, some...)
	}
	return rules, nil
}

func parseRules(list, text string) (rules []rule, err error) {
	var file string
	var r rule
	for i, line := range strings.Split(text, "\n") {
		place := fmt.Sprintf("%s:%d", list, i+1)
		switch keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case keyword == "" || keyword == "#":
		case keyword == "file" && r.place == "":
			file = rest
		case keyword == "rule" && r.place == "":
			r = rule{place: place, words: rest, file: file}
		case keyword == "-" && r.place != "":
			r.edits = append(r.edits, edit{old: rest})
		case keyword == "+" && len(r.edits) > 0:
			r.edits[len(r.edits)-1].replacement += rest
		case keyword == "test" && len(r.edits) > 0 && strings.Contains(rest, " "):
			r.test.pkg, r.test.pattern, _ = strings.Cut(rest, " ")
			rules, r = append(rules, r), rule{}
		default:
			return nil, errors.New(place + `: an entry is "rule WORDS", edits of "- TEXT" and "+ TEXT", and "test PACKAGE PATTERN"`)
		}
	}
	if r.place != "" {
		return nil, fmt.Errorf("%s: it names no test", r)
	}
	return rules, nil
}

// find returns where the text to replace is.
func (e edit) find(source string) (from, to int, err error) {
	words := strings.Fields(regexp.QuoteMeta(e.old))
	found := regexp.MustCompile(strings.Join(words, `\s+`)).FindAllStringIndex(source, -1)
	if len(found) != 1 {
		return 0, 0, fmt.Errorf("%q occurs %d times, not once", e.old, len(found))
	}
	return found[0][0], found[0][1], nil
}
