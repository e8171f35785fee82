package ledger

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/sqldb"
)

// maxParts is how many rows a checkpoint leaves to one chunk. The usual chunk has fewer,
// and so costs no statement.
const maxParts = 8

// joinParts gives a chunk of many parts one row, as a long partition beyond the watermark
// would have ever more. The first row stays, and shuts out copies of the whole. A late
// rival for one of the others finds that nothing ends where it starts.
func joinParts(ctx context.Context, tx sqldb.Tx, step string, rows []chunkRow) error {
	var script []byte
	for len(rows) > 0 {
		all, parts := rows[0], 1
		for ; parts < len(rows) && rows[parts].Seq < 0 && rows[parts].Start == all.End(); parts++ {
			all.Span, all.Counts = all.Join(rows[parts].Span), all.Plus(rows[parts].Counts)
		}
		if rows = rows[parts:]; parts > maxParts {
			script = appendJoin(script, tx.DB.Dialect, step, all)
		}
	}
	if script == nil {
		return nil
	}
	return tx.Run(ctx, string(script))
}

func appendJoin(script []byte, d sqldb.Expressions, step string, all chunkRow) []byte {
	lastKey := []byte("NULL")
	if len(all.LastKey) > 0 {
		lastKey = d.AppendBytesLiteral(nil, all.LastKey)
	}
	return fmt.Appendf(script, `
		DELETE FROM meta.tranche_chunk WHERE step_id = %[1]s AND position > %[2]d AND position < %[3]d;
		UPDATE meta.tranche_chunk SET (records, vacant, digest, last_key, `+countColumns+`) = (%d, %d, %d, %s, %d, %d, %d, %d, %d, %d, %d)
		WHERE step_id = %[1]s AND position = %[2]d;`,
		d.Literal(step), all.Start, all.End(), all.Count, all.Vacant, all.Digest, lastKey,
		all.Written, all.Filtered, all.ReadSkips, all.ProcessSkips, all.WriteSkips, all.Commits, all.Rollbacks)
}
