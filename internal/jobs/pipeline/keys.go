package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// MaxDeleteParam is the parameter behind [table.Writer.MaxDelete]. It has no default, which
// would be stored with jobs that are no sync.
func MaxDeleteParam() tranche.Param {
	return tranche.Param{Name: "max-delete", Role: tranche.Tuning, Help: "the most rows that a sync may delete: a `LIMIT` such as 500 or 25% (default: 10%)"}
}

// A keyKeepingSink is that of a sync. It reads the key of each record that is filtered or
// rejected, so that the table's row for it is not taken to be gone from the input.
type keyKeepingSink struct {
	connector.Sink
	cached *atomic.Pointer[keyPlan]
}

var _ chunkstep.SkipWatcher = keyKeepingSink{}

func (p Pipeline) keepingKeys(sink connector.Sink) connector.Sink {
	if !p.Sync {
		return sink
	}
	return keyKeepingSink{sink, new(atomic.Pointer[keyPlan])}
}

func (s keyKeepingSink) NoteSkipped(ctx context.Context, tx *sqlx.Tx, header chunk.Header, records []chunkstep.Skipped) error {
	read, err := s.keyReader(ctx, header)
	if err != nil {
		return err
	}
	var keys []row.Line
	var origins []int // of each key, in records
	for i, record := range records {
		key, err := read(record.Record)
		switch {
		case err != nil:
			return errUnreadableKey(i, err)
		case !hasNull(key):
			keys, origins = append(keys, key), append(origins, i)
		case record.Rejected:
			return errUnreadableKey(i, errors.New("the key is empty"))
		}
	}
	err = table.KeepKeys(ctx, tx, keys)
	if rejection, ok := errors.AsType[*errs.Rejection](err); ok && rejection.Item >= 0 {
		return errUnreadableKey(origins[rejection.Item], err)
	}
	return err
}

func errUnreadableKey(record int, cause error) error {
	return chunk.RejectItem(record, fmt.Errorf("%w; a sync cannot skip a record whose key it cannot read, as it would delete that record's row. "+
		"Nothing is deleted; fix or remove the record", cause))
}

func hasNull(line row.Line) bool {
	for _, valid := range line.Fields() {
		if !valid {
			return true
		}
	}
	return false
}

// keyReader returns what gives the line of a record's key, as the sink would get its columns.
func (s keyKeepingSink) keyReader(ctx context.Context, header chunk.Header) (func(wire.Record) (row.Line, error), error) {
	indexes, err := table.KeyIndexes(ctx)
	if err != nil {
		return nil, err
	}
	whole, _ := planValue.Get(ctx)
	if whole == nil {
		omitted, _ := omittedValue.Get(ctx)
		return typedKeyReader(func(line row.Line) (row.Line, error) {
			return bytes.Join(pick(bytes.Split(without(line, omitted), []byte{'\t'}), indexes), []byte{'\t'}), nil
		})
	}
	p := s.cached.Load()
	if p == nil || p.whole != whole {
		p = whole.forKey(indexes)
		s.cached.Store(p)
	}
	if _, err := p.compiled(); err != nil {
		return nil, err
	}
	if p.SourceKinds != nil {
		return typedKeyReader(func(line row.Line) (row.Line, error) {
			return p.transform(p.describeRow(p.appendFieldsOf(nil, line), 0))
		})
	}
	return p.rawKeyReader(header)
}

// A keyPlan filters nothing, and makes only the key's columns.
type keyPlan struct {
	plan
	whole *plan
}

func (p *plan) forKey(indexes []int) *keyPlan {
	stored := p.storedPlan
	stored.Where, stored.Columns, stored.Origins = "", pick(p.Columns, indexes), pick(p.Origins, indexes)
	return &keyPlan{plan{storedPlan: stored}, p}
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = all[index]
	}
	return picked
}

func (p *keyPlan) rawKeyReader(header chunk.Header) (func(wire.Record) (row.Line, error), error) {
	binding, err := p.bindings.Get(header, func(l format.Layout) (*format.Binding, error) {
		selection := p.selection()
		// A member that has no column says nothing against the others. A field too many may have shifted them.
		if selection.KeepNUL = true; l.Keyed() {
			selection.IgnoreExtra, selection.Refused = true, nil
		}
		return l.Bind(selection)
	})
	if err != nil {
		return nil, err
	}
	parser, describe := binding.NewParser(), p.Metadata.describer(header.Source)
	return func(record wire.Record) (row.Line, error) {
		if record.Form == wire.Unreadable {
			return nil, errors.New(record.Reason)
		}
		fields, err := parser.Parse(record.Bytes)
		if err != nil {
			return nil, advise(err)
		}
		return p.transform(describe(slices.Clip(fields), record.Line))
	}, nil
}

func typedKeyReader(keyOf func(row.Line) (row.Line, error)) (func(wire.Record) (row.Line, error), error) {
	lines, err := codec.New[row.Line]()
	return func(record wire.Record) (row.Line, error) {
		line, err := lines.Decode(record.Bytes)
		if err != nil {
			return nil, err
		}
		return keyOf(line)
	}, err
}
