package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
)

// defaultLimit is low, as each chunk step that runs has a window of its own in memory.
const defaultLimit = 4

func (b builder) forEach(f tranche.ForEach) (Node, error) {
	var problem error
	switch {
	case f.List == nil || f.Do == nil:
		problem = errors.New("its List and Do functions are required")
	case f.Limit < 0:
		problem = errors.New("its Limit is negative")
	}
	list, err := b.leaf(&Step{Name: f.Name, List: f.List}, problem)
	if err != nil {
		return Node{}, err
	}
	each := func(item string) (node Node, err error) {
		inner := b
		inner.names, inner.Within = maps.Clone(b.names), append(slices.Clip(b.Within), ledger.Item{Of: list.Step.Name, Name: item})
		err = errs.Recover(func() (err error) {
			node, err = inner.node(f.Do(item), false)
			return err
		})
		if err != nil {
			return node, fmt.Errorf("for %q, %w", item, err)
		}
		return node, nil
	}
	return Node{Kind: ForEach, Children: []Node{list}, Each: each, Limit: cmp.Or(f.Limit, defaultLimit)}, nil
}

// nameWithin returns what the ledger and the repository call a step that is made for an item,
// such as files[a.csv].import. It is stored, so it can never change.
func nameWithin(within []ledger.Item, declared string) string {
	if len(within) == 0 {
		return declared
	}
	item := within[len(within)-1]
	name := item.Of + "[" + item.Name + "]." + declared
	if ValidName(name) {
		return name
	}
	const head, tail = 25, 55 // the end of a path says the most
	shown := []rune(strings.Map(func(r rune) rune {
		if isUnprintable(r) {
			return '?'
		}
		return r
	}, name))
	if len(shown) > head+tail {
		shown = slices.Concat(shown[:head], []rune("..."), shown[len(shown)-tail:])
	}
	return fmt.Sprintf("%s~%016x", string(shown), xxh3.HashString(name))
}

// ChunkStepOf returns the chunk step that a row of the ledger stands for, or nil.
func (n Node) ChunkStepOf(name string, within []ledger.Item) *Step {
	for _, item := range within {
		each := n.eachOf(item.Of)
		if each == nil {
			return nil
		}
		n, _ = each(item.Name) // a node that cannot be built has no steps
	}
	steps := n.Steps()
	if at := slices.IndexFunc(steps, func(s *Step) bool { return s.Name == name && s.Chunked != nil }); at >= 0 {
		return steps[at]
	}
	return nil
}

func (n Node) eachOf(forEach string) func(string) (Node, error) {
	if n.Kind == ForEach && n.Children[0].Step.Name == forEach {
		return n.Each
	}
	for _, child := range n.Children {
		if each := child.eachOf(forEach); each != nil {
			return each
		}
	}
	return nil
}

// Edit changes every node from n down, and those that a ForEach makes later.
func (n *Node) Edit(edit func(*Node)) {
	for i := range n.Children {
		n.Children[i].Edit(edit)
	}
	if each := n.Each; each != nil {
		n.Each = func(item string) (Node, error) {
			made, err := each(item)
			made.Edit(edit)
			return made, err
		}
	}
	edit(n)
}
