// Package wire is the format of what managers and workers say over NATS.
//
// A chunk is a fixed header, its records, and then its two keys. Integers in
// the header are big-endian:
//
//	"TRNC"  version:1  checksum:8  step:16  epoch:8  seq:8  start:8  count:8
//	digest:8  section:8  by reference:1  len(first key):4  len(last key):4
//
// The checksum is XXH3 of all that follows it. A partition has a version of its own, so
// that a worker which knows of none leaves it to another, and JSON in place of the records.
package wire

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/partition"
)

// The versions of the messages that this program writes and reads.
const (
	recordsVersion   = 1
	partitionVersion = 2
	replyVersion     = 1
)

const (
	magic       = "TRNC"
	checksumAt  = len(magic) + 1
	checkedFrom = checksumAt + 8
	stepBytes   = 16
	// HeaderSize is the room that Seal needs before the records.
	HeaderSize = checkedFrom + stepBytes + 6*8 + 1 + 2*4
)

// Why a message cannot be read.
var (
	ErrGarbage = errors.New("not a Tranche message")
	ErrVersion = errors.New("a message in another version of the wire format")
)

// ID names a chunk.
type ID struct {
	// Step is 32 hex digits.
	Step       string
	Epoch, Seq int64
}

// Head is all of a chunk but its records.
type Head struct {
	ID
	Span checkpoint.Span
	// Section identifies the header that the records come under.
	Section int64
	// ByReference says that the records are stored elsewhere: in this process's
	// broker.LocalStore or, being too large for the broker, in the ledger.
	ByReference bool
	// Partition, if set, stands for the records, which the worker reads for itself.
	Partition *partition.Partition
}

// Chunk is a decoded message. It refers to the message's memory.
type Chunk struct {
	Head
	body []byte
}

// Seal finishes a message: HeaderSize bytes of room, and then the records.
func Seal(message []byte, h Head) []byte {
	version := byte(recordsVersion)
	if h.Partition != nil {
		described, _ := json.Marshal(h.Partition) // it holds nothing that can fail
		version, message = partitionVersion, append(message, described...)
	}
	message = append(append(message, h.Span.FirstKey...), h.Span.LastKey...)
	header := append(append(message[:0], magic...), version)[:checkedFrom]
	header, _ = hex.AppendDecode(header, []byte(h.Step)) // the ledger made it
	for _, n := range []int64{h.Epoch, h.Seq, h.Span.Start, h.Span.Count, int64(h.Span.Digest), h.Section} {
		header = binary.BigEndian.AppendUint64(header, uint64(n))
	}
	header = append(header, 0)
	if h.ByReference {
		header[len(header)-1] = 1
	}
	header = binary.BigEndian.AppendUint32(header, uint32(len(h.Span.FirstKey)))
	binary.BigEndian.AppendUint32(header, uint32(len(h.Span.LastKey)))
	binary.BigEndian.PutUint64(message[checksumAt:], xxh3.Hash(message[checkedFrom:]))
	return message
}

// Decode checks a whole message, so that its Records cannot fail.
func Decode(message []byte) (Chunk, error) {
	if len(message) < checksumAt || string(message[:len(magic)]) != magic {
		return Chunk{}, ErrGarbage
	}
	version := message[len(magic)]
	if version != recordsVersion && version != partitionVersion {
		return Chunk{}, fmt.Errorf("%w (%d, where this program has %d)", ErrVersion, version, partitionVersion)
	}
	if len(message) < HeaderSize || binary.BigEndian.Uint64(message[checksumAt:]) != xxh3.Hash(message[checkedFrom:]) {
		return Chunk{}, ErrGarbage
	}
	var c Chunk
	var digest int64
	c.Step = hex.EncodeToString(message[checkedFrom : checkedFrom+stepBytes])
	rest := message[checkedFrom+stepBytes:]
	for _, field := range []*int64{&c.Epoch, &c.Seq, &c.Span.Start, &c.Span.Count, &digest, &c.Section} {
		*field, rest = int64(binary.BigEndian.Uint64(rest)), rest[8:]
	}
	c.Span.Digest, c.ByReference = checkpoint.Digest(digest), rest[0] == 1
	first, last := int64(binary.BigEndian.Uint32(rest[1:])), int64(binary.BigEndian.Uint32(rest[5:]))
	rest = message[HeaderSize:]
	bodySize := int64(len(rest)) - first - last
	if bodySize < 0 || digest < 0 || c.Span.Start < 0 || c.Span.Count < 1 || c.Span.Count > math.MaxInt64-c.Span.Start {
		return Chunk{}, ErrGarbage
	}
	c.body = rest[:bodySize]
	if first+last > 0 {
		c.Span.FirstKey, c.Span.LastKey = rest[bodySize:][:first], rest[bodySize+first:]
	}
	if version == partitionVersion {
		return c.asPartition()
	}
	if !c.ByReference && countRecords(c.body) != c.Span.Count || c.ByReference && bodySize > 0 {
		return Chunk{}, ErrGarbage
	}
	return c, nil
}

func (c Chunk) asPartition() (Chunk, error) {
	c.Partition = new(partition.Partition)
	if json.Unmarshal(c.body, c.Partition) != nil || c.ByReference || c.Partition.Positions() != c.Span.Count || c.Partition.Bytes < 0 {
		return Chunk{}, ErrGarbage
	}
	return Chunk{Head: c.Head}, nil
}

// Unseal is Decode without its checks, for a message that this process has sealed
// with h and its records.
func Unseal(message []byte, h Head) Chunk {
	h.ByReference = false
	return Chunk{h, message[HeaderSize : len(message)-len(h.Span.FirstKey)-len(h.Span.LastKey)]}
}

// Size is the number of bytes that the records take.
func (c Chunk) Size() int { return len(c.body) }

// Slice returns the chunk of the records in part, which must lie within c.
func (c Chunk) Slice(part checkpoint.Span) Chunk {
	skip := func(body []byte, records int64) []byte {
		for range records {
			_, body, _ = CutRecord(body) // Decode has checked
		}
		return body
	}
	from := skip(c.body, part.Start-c.Span.Start)
	c.Span, c.body = part, from[:len(from)-len(skip(from, part.Records()))]
	return c
}
