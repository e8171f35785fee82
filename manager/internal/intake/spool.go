package intake

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/partition"
)

// spoolMemory is how much is kept in memory before a temporary file is used.
const spoolMemory = 8 << 20

// spool holds entries until the step is open. Each is a frame of six numbers
// (position, hash, section, key length, record length, vacant), its key and its record.
// Partitions are small, and stay in memory.
type spool struct {
	tail     []byte
	file     *os.File
	sections []*chunk.Header
	// partitions are by position.
	partitions map[int64]*partition.Partition
}

const frameHeader = 6 * 8

func (s *spool) add(e *cutter.Entry) error {
	if n := len(s.sections); n == 0 || s.sections[n-1] != e.Section {
		s.sections = append(s.sections, e.Section)
	}
	if e.Partition != nil {
		if s.partitions == nil {
			s.partitions = map[int64]*partition.Partition{}
		}
		s.partitions[e.Position] = e.Partition
	}
	start := len(s.tail)
	s.tail = append(append(s.tail, make([]byte, frameHeader)...), e.Key...)
	s.tail = wire.AppendRecord(s.tail, e.Record)
	recordSize := len(s.tail) - start - frameHeader - len(e.Key)
	for i, n := range [...]uint64{uint64(e.Position), e.Hash, uint64(len(s.sections) - 1), uint64(len(e.Key)), uint64(recordSize), uint64(e.Vacant)} {
		binary.LittleEndian.PutUint64(s.tail[start+8*i:], n)
	}
	if len(s.tail) < spoolMemory {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("cannot spool the input while looking for its committed records: %w; set TMPDIR to a folder with room", err)
	}
	return nil
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tranche-spool-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; Windows waits for close
	}
	_, err = s.file.Write(s.tail)
	s.tail = s.tail[:0]
	return err
}

// drain yields the entries in order, and empties the spool.
func (s *spool) drain(yield func(*cutter.Entry) error) error {
	defer s.close()
	var frames io.Reader = bytes.NewReader(s.tail)
	if s.file != nil {
		if _, err := s.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		frames = io.MultiReader(bufio.NewReaderSize(s.file, 1<<20), frames)
	}
	var header [frameHeader]byte
	var body []byte
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(header[8*i:]) }
	for {
		if _, err := io.ReadFull(frames, header[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size := int(number(3) + number(4))
		body = slices.Grow(body[:0], size)[:size]
		if _, err := io.ReadFull(frames, body); err != nil {
			return err
		}
		record, _, ok := wire.CutRecord(body[number(3):])
		if !ok {
			return errors.New("the spooled input is damaged")
		}
		e := cutter.Entry{Record: record, Position: int64(number(0)), Hash: number(1), Section: s.sections[number(2)], Key: body[:number(3)], Vacant: int64(number(5))}
		e.Partition = s.partitions[e.Position]
		if err := yield(&e); err != nil {
			return err
		}
	}
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer wanted
		_ = os.Remove(s.file.Name())
	}
	*s = spool{}
}
