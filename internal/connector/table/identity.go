package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// ID tells the table from a later one of its name; see [IsRecreated]. It is empty
// where the database has nothing to go by, and for a view, whose rows outlive it.
func (t *Target) ID(ctx context.Context, tx sqldb.Tx) (string, error) {
	if !t.isAuditable() || t.table.View {
		return "", nil
	}
	id, err := session{tx: tx, step: &chunk.Control{}}.bindCopy(ctx, sqldb.Plan{}).loader.Identify(ctx, t.table)
	return fmt.Sprintf("%s %d", id.Ledger, id.Table), err
}

// IsRecreated compares two results of [Target.ID]. They say nothing once a dump has been restored.
func IsRecreated(was, is string) bool {
	ledgerWas, _, _ := strings.Cut(was, " ")
	ledgerIs, _, _ := strings.Cut(is, " ")
	return was != is && ledgerWas == ledgerIs
}

// IsReadable reports whether [Target.IsEmpty] can tell.
func (t *Target) IsReadable() bool { return !t.table.Unreadable }
