package file

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/partstore"
)

// A token stands in the ledger for a part that is in memory, so that the chunk's transaction
// still decides whether the part counts.
type token struct{ ID, From, To uint64 }

// tokenMark is a length that S2 refuses. The first release thus takes a token for a damaged
// part, and never writes a file that lacks it.
var tokenMark = []byte("\xff\xff\xff\xff\xff\x7f")

var errPartLost = errors.New("a part of the file is no longer in memory; run the job again to write it anew")

func (t token) encode() []byte {
	body := bytes.Clone(tokenMark)
	for _, n := range [...]uint64{t.ID, t.From, t.To} {
		body = binary.BigEndian.AppendUint64(body, n)
	}
	return body
}

func decodeToken(body []byte) (token, bool) {
	numbers, marked := bytes.CutPrefix(body, tokenMark)
	if !marked || len(numbers) != 3*8 {
		return token{}, false
	}
	return token{binary.BigEndian.Uint64(numbers), binary.BigEndian.Uint64(numbers[8:]), binary.BigEndian.Uint64(numbers[16:])}, true
}

func (t token) part(store *partstore.Store, step string) ([]byte, error) {
	held := store.Get(step, t.ID)
	if t.From > t.To || t.To > uint64(len(held)) {
		return nil, errPartLost
	}
	return held[t.From:t.To], nil
}

// checkNoTokens fails with errLost if the ledger counts parts that went with an earlier process.
// That is so only after a fence of the first release's, which does not discard them.
func (s state) checkNoTokens(ctx context.Context, step *chunk.Control) error {
	var found bool
	err := step.Tx.GetContext(ctx, &found, "SELECT EXISTS (SELECT 1 FROM "+s.stage().Table()+" WHERE step_id = $1 AND substr(body, 1, $2) = $3)",
		s.StepID, len(tokenMark), tokenMark)
	if found {
		return errLost
	}
	return err
}
