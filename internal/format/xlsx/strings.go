package xlsx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tranche/tranche/internal/location"
)

const (
	// heldSize is how many bytes of strings stay in memory. The rest go to a temporary file.
	heldSize = 4 << 20
	// maxStrings bounds the index, which has 4 bytes for each.
	maxStrings, pageSize = 1 << 24, 1 << 12
	// Strings go to the file flushSize at a time, and come back by windowSize.
	flushSize, windowSize = 256 << 10, 2 << 10
)

// sharedStrings are the texts that cells refer to by number. They are read only as far as
// they are asked for, so a look at a sheet's start is quick.
type sharedStrings struct {
	open func() *part
	part *part
	// ends has the offset just past each string, in all of them joined. It is in pages, as
	// one slice would leave its copies behind as it grew.
	ends  []*[pageSize]uint32
	count int
	// Those bytes are in held, then in file up to the offset flushed, and then in pending.
	held, pending []byte
	file          location.Scratch
	flushed       int64
	// window is the latest read from the file, at the offset windowStart.
	window      []byte
	windowStart int64
	text        []byte
}

// get returns a text that is valid until the next call.
func (s *sharedStrings) get(index int) ([]byte, error) {
	for index >= s.count {
		if err := s.readNext(); err != nil {
			return nil, err
		}
	}
	start, end := s.end(index-1), s.end(index)
	switch {
	case end <= int64(len(s.held)):
		return s.held[start:end], nil
	case start >= s.flushed:
		return s.pending[start-s.flushed : end-s.flushed], nil
	case start < s.windowStart || end > s.windowStart+int64(len(s.window)):
		length := int(min(max(end-start, windowSize), s.flushed-start))
		s.window, s.windowStart = slices.Grow(s.window[:0], length)[:length], start
		if _, err := s.file.ReadAt(s.window, start-int64(len(s.held))); err != nil {
			return nil, err
		}
	}
	return s.window[start-s.windowStart : end-s.windowStart], nil
}

func (s *sharedStrings) end(index int) int64 {
	if index < 0 {
		return 0
	}
	return int64(s.ends[index/pageSize][index%pageSize])
}

func (s *sharedStrings) readNext() error {
	if s.part == nil {
		s.part = s.open()
	}
	e, found := s.part.child(1)
	if !found {
		s.part.fail("a cell's text is missing")
	} else if e.Name.Local != "si" {
		return s.part.err
	}
	if s.text = s.part.appendString(s.text[:0]); s.part.err != nil {
		return s.part.err
	}
	s.pending = append(s.pending, unescape(s.text)...)
	end := s.flushed + int64(len(s.pending))
	if s.count == maxStrings || end > math.MaxUint32 {
		return errors.New("it has more text than the limit of 16 million strings or 4 GiB; save the sheet as CSV")
	}
	if s.count%pageSize == 0 {
		s.ends = append(s.ends, new([pageSize]uint32))
	}
	s.ends[s.count/pageSize][s.count%pageSize] = uint32(end)
	if s.count++; len(s.pending) < flushSize {
		return nil
	}
	return s.flush()
}

func (s *sharedStrings) flush() (err error) {
	if s.flushed < heldSize {
		s.held = append(s.held, s.pending...)
	} else if err = s.spill(); err != nil {
		return fmt.Errorf("its texts need a temporary file, in the folder that TMPDIR names: %w", err)
	}
	s.flushed, s.pending = s.flushed+int64(len(s.pending)), s.pending[:0]
	return nil
}

func (s *sharedStrings) spill() (err error) {
	if s.file.File == nil {
		if s.file, err = location.NewScratch(); err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.pending)
	return err
}

func (s *sharedStrings) close() {
	if s.file.Remove(); s.part != nil {
		_ = s.part.close() // get has returned any error
	}
}
