package location

import (
	"context"
	"slices"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/partition"
)

// A Pin is what a reading of an object's blocks from Offset on must find. It travels to workers.
type Pin struct {
	Offset int64 `json:"offset"`
	partition.Evidence
}

// Pin holds the bytes from start up to end to this version of an object, which must have ranges.
func (o Object) Pin(start, end int64) Pin {
	pin := Pin{Offset: start / driver.BlockSize * driver.BlockSize}
	if ranges, ok := o.source.(driver.RangeObject); ok {
		pin.Evidence = ranges.Expected()
	}
	if all := int64(len(pin.Blocks)); all > 0 {
		pin.Version, pin.Blocks = "", pin.Blocks[min(start/driver.BlockSize, all):min((end+driver.BlockSize-1)/driver.BlockSize, all)]
	}
	return pin
}

// Confirms reports whether the blocks at offset, which another has read, are this object's.
func (o Object) Confirms(offset int64, found partition.Evidence) bool {
	return o.Pin(0, o.Size).confirms(offset, found)
}

func (p Pin) confirms(offset int64, found partition.Evidence) bool {
	if len(p.Blocks) == 0 {
		return p.Version != "" && found.Version == p.Version
	}
	first, count := int((offset-p.Offset)/driver.BlockSize), len(found.Blocks)
	return offset >= p.Offset && count > 0 && first+count <= len(p.Blocks) && slices.Equal(p.Blocks[first:first+count], found.Blocks)
}

// OpenPinned reads the object with that label, for a worker. It gives no bytes but those that the pins confirm.
func OpenPinned(ctx context.Context, label string, size int64, pins []Pin) *BlockReader {
	return NewBlockReader(ctx, label, size, func(offset int64, found partition.Evidence) bool {
		return slices.ContainsFunc(pins, func(p Pin) bool { return p.confirms(offset, found) })
	})
}
