package chunkstep

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
)

// namedPartitions is the [Input] of a [chunk.Partitioner]. It gives the records keys, so
// that a restart treats the partitions as ranges.
type namedPartitions[T any] struct {
	input[T]
	partitioner chunk.Partitioner[T]
	// The partitions are listed once, as a restart reads several ranges.
	names  []string
	starts []bookmark
}

// A bookmark is a place among named partitions. As a key it is stored, so its encoding
// may not change.
type bookmark struct {
	// index is the partition's, and names a digest of the names up to and with it.
	index, names uint64
	// records is how many of its records come before the place, or endOfPartition.
	records uint64
	digest  uint64
}

const endOfPartition = math.MaxUint64

func (b bookmark) appendKey(key []byte) []byte {
	for _, n := range [...]uint64{b.index, b.names, b.records, b.digest} {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

func parseBookmark(key []byte) (bookmark, error) {
	if len(key) != 4*8 {
		return bookmark{}, errors.New("a key in the ledger is not that of a partition")
	}
	word := func(i int) uint64 { return binary.BigEndian.Uint64(key[8*i:]) }
	return bookmark{word(0), word(1), word(2), word(3)}, nil
}

func (*namedPartitions[T]) Ranged() bool { return true }

// Read emits the partitions that lie within keys, or the rest of them.
func (in *namedPartitions[T]) Read(ctx context.Context, _ []string, keys chunk.Range, to Intake) (err error) {
	if in.starts == nil {
		if in.names, err = in.partitioner.Partitions(ctx); err != nil {
			return err
		}
		if in.starts, err = startsOf(in.names); err != nil {
			return err
		}
	}
	starts := in.starts
	after, afterErr := find(starts, keys.After, bookmark{})
	before, beforeErr := find(starts, keys.Before, bookmark{index: uint64(len(starts))})
	if err := errors.Join(afterErr, beforeErr); err != nil {
		return err
	}
	for index := after.index; index < before.index; index++ {
		start, end := starts[index], starts[index]
		if end.records = endOfPartition; index == after.index && keys.After != nil {
			start = after
		}
		if start.records == endOfPartition {
			continue
		}
		name := in.names[index]
		if err := to.Header(chunk.Header{Source: "partition " + name, Format: []byte(name)}); err != nil {
			return err
		}
		key := start.appendKey(nil)
		if err := to.Partition(partition.Partition{After: key, FirstKey: key, LastKey: end.appendKey(nil), Preceding: int64(start.records)}); err != nil {
			return err
		}
	}
	return nil
}

// startsOf returns the bookmark at the start of each partition.
func startsOf(names []string) ([]bookmark, error) {
	starts, seen := make([]bookmark, len(names)), make(map[string]bool, len(names))
	var digest checkpoint.Digest
	for i, name := range names {
		if seen[name] {
			return nil, fmt.Errorf("the reader names the partition %q twice, which would repeat its records", name)
		}
		seen[name], digest = true, digest.Append(xxh3.HashString(name))
		starts[i] = bookmark{index: uint64(i), names: uint64(digest)}
	}
	return starts, nil
}

// find returns the bookmark of a key, or open if there is no key.
func find(starts []bookmark, key []byte, open bookmark) (bookmark, error) {
	if key == nil {
		return open, nil
	}
	b, err := parseBookmark(key)
	if err == nil && (b.index >= uint64(len(starts)) || starts[b.index].names != b.names) {
		err = fmt.Errorf("the reader's first %d partitions are not those that it named when records were committed; new ones may only follow them", b.index+1)
	}
	return b, err
}

// ReadPartition reads the partition from its start, and passes over what is committed.
func (in *namedPartitions[T]) ReadPartition(ctx context.Context, fields []string, header chunk.Header, p partition.Partition, to Records) error {
	committed, err := parseBookmark(p.After)
	if err != nil {
		return err
	}
	rest := &restOfPartition{Records: to, committed: committed, at: bookmark{index: committed.index, names: committed.names}}
	err = in.feed(fields, false, rest, func(feed *chunk.Feed[T]) error { return in.partitioner.ReadPartition(ctx, string(header.Format), feed) })
	if err == nil && rest.at.records < committed.records {
		err = rest.changed()
	}
	return err
}

// restOfPartition passes on the records after those that are committed, with their keys.
type restOfPartition struct {
	Records
	committed, at bookmark
	key           []byte
	hasher        cutter.Hasher
}

func (r *restOfPartition) Header(h chunk.Header) error {
	r.hasher = cutter.HasherFor(h)
	return r.Records.Header(h)
}

func (r *restOfPartition) Record(record wire.Record, content, _ []byte) error {
	r.at.records, r.at.digest = r.at.records+1, uint64(checkpoint.Digest(r.at.digest).Append(r.hasher.Hash(content)))
	switch {
	case r.at.records > r.committed.records:
		r.key = r.at.appendKey(r.key[:0])
		return r.Records.Record(record, content, r.key)
	case r.at.records == r.committed.records && r.at != r.committed:
		return r.changed()
	}
	r.Progress(0, 0)
	return nil
}

// PartitionChanged is in the message of that failure, which reaches a manager only as text.
const PartitionChanged = "are no longer what the reader gives"

func (r *restOfPartition) changed() error {
	return fmt.Errorf("its first %d records are committed, and %s; it must give them as it did, in the same order", r.committed.records, PartitionChanged)
}
