package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
)

// DescribePart asks a chunk's manager for the digest and keys of count of its
// records, from position start.
func (b Bus) DescribePart(ctx context.Context, id wire.ID, start, count int64) (part checkpoint.Span, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := wire.Reply{Step: id.Step, Epoch: id.Epoch, Describe: &wire.Part{Seq: id.Seq, Start: start, Count: count}}
	answer, err := b.conn.RequestWithContext(ctx, b.replySubject(id.Step, id.Epoch), request.Encode())
	if err != nil {
		return part, fmt.Errorf("the chunk must be divided, and its manager does not answer: %w", err)
	}
	if json.Unmarshal(answer.Data, &part) != nil || part.Start != start || part.Count != count {
		return part, errors.New("the chunk must be divided, and its manager no longer has it")
	}
	return part, nil
}

// AnswerPart answers DescribePart.
func AnswerPart(request *nats.Msg, part checkpoint.Span) {
	answer, _ := json.Marshal(part) // it holds nothing that can fail
	_ = request.Respond(answer)     // without an answer, the worker hands the chunk back
}
