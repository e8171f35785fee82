package location

import (
	"context"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/partition"
)

// ReadAt fills p with the stored bytes at offset, for a worker that has only an object's
// label. Nothing holds them to a version: see [Object.Confirms].
func ReadAt(ctx context.Context, label string, p []byte, offset int64) (version string, err error) {
	if version, err = readAt(ctx, label, p, offset); err != nil {
		return "", driver.CannotRead(label, err)
	}
	return version, nil
}

func readAt(ctx context.Context, label string, p []byte, offset int64) (version string, err error) {
	ranges, ok := locationOf(label).(driver.RangeLocation)
	if !ok {
		return "", errors.ErrUnsupported
	}
	return ranges.ReadAt(ctx, label, p, offset)
}

// EvidenceOf describes whole blocks that [ReadAt] has given.
func EvidenceOf(blocks []byte, version string) partition.Evidence {
	evidence := partition.Evidence{Version: version}
	for block := range slices.Chunk(blocks, driver.BlockSize) {
		evidence.Blocks = append(evidence.Blocks, xxh3.Hash(block))
	}
	return evidence
}

// HasRanges reports whether others can read the object with [ReadAt].
func (o Object) HasRanges() bool {
	_, ok := o.source.(driver.RangeObject)
	return ok
}

// SkipTo has the next read start at offset. The object must have ranges and no compression.
func (r *Reader) SkipTo(ctx context.Context, offset int64) error {
	stored, ok := r.stored.(driver.RangeReader)
	if !ok || r.Compression != "" {
		return errors.ErrUnsupported
	}
	r.Reader = driver.UntilDone(ctx, stored) // in place of what has been buffered
	return stored.SkipTo(offset)
}
