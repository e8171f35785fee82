package file

import (
	"context"
	"io"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/parts"
	"github.com/tranche/tranche/internal/jobctx"
)

// Stage encodes a batch's items and stores them, for the manager to append.
func Stage[T any](ctx context.Context, batch *chunk.Batch[T], encode func(to []byte, item *T) ([]byte, error)) error {
	return stage(ctx, batch, nil, encode)
}

func stage[T any](ctx context.Context, batch *chunk.Batch[T], room []byte, encode func(to []byte, item *T) ([]byte, error)) error {
	s, err := loadState(ctx)
	if err != nil {
		return err
	}
	encoded, runs, err := parts.Encode(batch, room, encode)
	if len(runs) == 0 {
		return err
	}
	id, held := jobctx.From(ctx).Parts.Put(s.StepID, batch.Position(len(batch.Items)-1), encoded)
	return s.stage().Insert(ctx, batch.Tx, runs, func(r parts.Run) []byte {
		if held {
			return token{id, uint64(r.From), uint64(r.To)}.encode()
		}
		return parts.Compress(encoded[r.From:r.To])
	})
}

func (s state) stage() parts.Stage { return parts.Stage{StepID: s.StepID, MetaSchema: s.MetaSchema} }

// drain moves the parts below the watermark to out, in order.
func (s state) drain(ctx context.Context, step *chunk.Control, out io.Writer) error {
	store := jobctx.From(ctx).Parts
	var part, decoded []byte
	err := s.stage().Visit(ctx, step.Tx, 0, step.Watermark, func(_ int64, body []byte) (err error) {
		if t, isToken := decodeToken(body); isToken {
			part, err = t.part(store, s.StepID)
		} else {
			decoded, err = parts.Decompress(decoded, body)
			part = decoded
		}
		if err == nil {
			_, err = out.Write(part)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.stage().DeleteBefore(ctx, step.Tx, step.Watermark)
}
