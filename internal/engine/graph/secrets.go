package graph

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/partition"
)

// secrets are texts to keep out of errors, longest first. Errors are stored, and
// an HTTP client's, for one, quotes its URL.
type secrets []string

func secretsOf(values param.Values) (s secrets) {
	const shortest = 4 // anything shorter would match all over a message
	for secret := range maps.Values(values.WithRole(param.Secret)) {
		if len(secret) >= shortest {
			s = append(s, secret, url.QueryEscape(secret), url.PathEscape(secret))
		}
	}
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) })
	return s
}

type maskedError struct {
	error
	text errs.Setting
}

func (m maskedError) Error() string     { return m.text.Flag }
func (m maskedError) FieldText() string { return m.text.Field }
func (m maskedError) Unwrap() error     { return m.error }

// mask hides the secrets in err's text, and keeps its chain.
func (s secrets) mask(err error) error {
	if err == nil {
		return nil
	}
	masked := s.hide(err.Error())
	if masked == err.Error() {
		return err
	}
	return maskedError{err, errs.Setting{Flag: masked, Field: s.hide(errs.TextOf(err).Field)}}
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "xxxxx")
	}
	return text
}

// showIn reports whether text has a secret that is too long to be there by chance.
func (s secrets) showIn(text string) bool {
	const shortest = 12
	return slices.ContainsFunc(s, func(secret string) bool { return len(secret) >= shortest && strings.Contains(text, secret) })
}

// maskNode masks the errors of the job's code in the node itself.
func (s secrets) maskNode(n *Node) {
	if each := n.Each; each != nil {
		n.Each = func(item string) (Node, error) {
			made, err := each(item)
			return made, s.mask(err)
		}
	}
	if cond := n.Cond; cond != nil {
		n.Cond = func(ctx context.Context, earlier map[string]tranche.Outcome) (bool, error) {
			holds, err := cond(ctx, earlier)
			return holds, s.mask(err)
		}
	}
	if n.Find != nil {
		s.maskJoint(n)
	}
	if n.Step == nil {
		return
	}
	if launch := n.Step.Launch; launch != nil {
		n.Step.Launch = func(ctx context.Context, stepID string) (tally.Counts, error) {
			counts, err := launch(ctx, stepID)
			return counts, s.mask(err)
		}
	}
	if list := n.Step.List; list != nil {
		n.Step.List = func(ctx context.Context) ([]string, error) {
			items, err := list(ctx)
			if slices.ContainsFunc(items, s.showIn) {
				return nil, errors.New("an item has a secret parameter's value in it, and would be stored and shown; list it without, and add the secret in Do")
			}
			return items, s.mask(err)
		}
	}
	if before := n.Step.Hooks.Before; before != nil {
		n.Step.Hooks.Before = func(ctx context.Context) error { return s.mask(before(ctx)) }
	}
	n.Step.Task = masking(s, n.Step.Task)
	n.Step.ChunkHooks.Before = masking(s, n.Step.ChunkHooks.Before)
	if n.Step.Chunked != nil {
		s.maskChunked(n.Step.Chunked)
	}
}

func (s secrets) maskJoint(n *Node) {
	find := n.Find
	n.Find = func(ctx context.Context) (Node, error) {
		found, err := find(ctx)
		found.Edit(s.maskNode)
		finish := found.Finish
		found.Finish = func(ctx context.Context, tx *sqlx.Tx, members []chunkstep.Member) error {
			return s.mask(finish(ctx, tx, members))
		}
		return found, s.mask(err)
	}
}

func (s secrets) maskChunked(p *chunkstep.Step) {
	for _, hook := range p.Hooks() {
		*hook = masking(s, *hook)
	}
	if open := p.Open; open != nil {
		p.Open = func(ctx context.Context) (func(), error) {
			closer, err := open(ctx)
			return closer, s.mask(err)
		}
	}
	if byPartitions := p.ByPartitions; byPartitions != nil {
		p.ByPartitions = func() chunkstep.Input { return maskedInput{byPartitions(), s} }
	}
	newOutput := p.NewOutput
	p.Mask = s.mask
	p.Input, p.NewOutput = maskedInput{p.Input, s}, func() chunkstep.Output { return maskedOutput{newOutput(), s} }
}

func masking[T any](s secrets, fn func(context.Context, T) error) func(context.Context, T) error {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, argument T) error { return s.mask(fn(ctx, argument)) }
}

type maskedInput struct {
	chunkstep.Input
	secrets
}

func (m maskedInput) Read(ctx context.Context, fields []string, keys chunk.Range, to chunkstep.Intake) error {
	return m.mask(m.Input.Read(ctx, fields, keys, to))
}

func (m maskedInput) ReadPartition(ctx context.Context, fields []string, header chunk.Header, p partition.Partition, to chunkstep.Records) error {
	return m.mask(m.Input.ReadPartition(ctx, fields, header, p, to))
}

type maskedOutput struct {
	chunkstep.Output
	secrets
}

func (m maskedOutput) SetHeader(ctx context.Context, header chunk.Header) error {
	return m.mask(m.Output.SetHeader(ctx, header))
}

func (m maskedOutput) ProcessBatch(ctx context.Context, c wire.Chunk, transient func(error) bool) error {
	return m.mask(m.Output.ProcessBatch(ctx, c, transient))
}

func (m maskedOutput) Add(ctx context.Context, r wire.Record) (int, tally.Phase, error) {
	items, phase, err := m.Output.Add(ctx, r)
	return items, phase, m.mask(err)
}

func (m maskedOutput) Write(ctx context.Context, from, to int, info chunkstep.BatchInfo) error {
	return m.mask(m.Output.Write(ctx, from, to, info))
}
