package transfer

import (
	"context"
	"fmt"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

func (r *reader) readPartition(ctx context.Context, p *partition.Assignment, feed *chunk.Feed[row.Line]) error {
	return query.ReadPartition(ctx, func() (source query.Source, err error) {
		source = r.Source
		if r.since != nil {
			inc, err := loadIncrement(ctx)
			if err != nil {
				return source, err
			}
			source.Window = &inc.Window
		}
		source.URL, err = r.ownURL()
		return source, err
	}, p, feed)
}

// ownURL finds the step's source in a worker's secret, which has one on each line.
func (r *reader) ownURL() (string, error) {
	if r.location == "" { // the target
		return "", nil
	}
	for line := range strings.Lines(r.URL) {
		url := strings.TrimSpace(line)
		if address, err := dialects.ParseAddress(url); err == nil && address.Location == r.location {
			return url, nil
		}
	}
	return "", fmt.Errorf("this worker was not told how to reach %s; set %s for it, or leave out --workers-read", r.location, param.EnvName(From))
}
