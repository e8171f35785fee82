package history

import (
	"context"

	"github.com/tranche/tranche/internal/engine/ledger"
)

// Pulse is replaced by Heartbeat.
//
//go:fix inline
type Pulse = Heartbeat

// MostWindow is replaced by MaxWindow.
//
//go:fix inline
const MostWindow = MaxWindow

// Beat is replaced by Renew.
//
//go:fix inline
func (r Run) Beat(ctx context.Context, p Heartbeat) (StopRequest, error) { return r.Renew(ctx, p) }

// Seize is replaced by RevokeLease.
//
//go:fix inline
func (h History) Seize(ctx context.Context, id int64) error { return h.RevokeLease(ctx, id) }

// Settle is replaced by EndRevoked.
//
//go:fix inline
func (h History) Settle(ctx context.Context, id int64, status Status, tallies []ledger.Tally) error {
	return h.EndRevoked(ctx, id, status, tallies)
}
