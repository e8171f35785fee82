package column

import (
	"errors"
	"hash/crc32"
	"io"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/tranche/tranche/internal/location/driver"
)

// pages finds the pages of a chunk.
type pages struct {
	file  io.ReaderAt
	codec spec.CompressionCodec
	// offset is that of the next header, and entriesLeft counts those from there on.
	offset, end, entriesLeft int64

	// window has the file's bytes from windowAt on.
	window   []byte
	windowAt int64
}

// A header is a page's, with the offset of its body.
type header struct {
	spec.PageHeader
	body    int64
	entries int
}

func (p *pages) open(file io.ReaderAt, chunk *Chunk) {
	*p = pages{file: file, codec: chunk.Codec, entriesLeft: chunk.NumValues, window: p.window[:0]}
	p.offset, p.end = chunk.Extent()
}

// next passes a page, and reads only its header.
func (p *pages) next() (h header, err error) {
	const usualSize, maxSize = 256, 16 << 20 // statistics may hold whole values
	for size := int64(usualSize); h.body == 0; size *= 16 {
		start, err := p.read(p.offset, size)
		if err != nil {
			return h, err
		}
		h = header{}
		if length, err := Unmarshal(start, &h.PageHeader); err == nil {
			h.body = p.offset + int64(length)
		} else if int64(len(start)) < size || size >= maxSize {
			return h, damaged("there is no page at byte %d", p.offset)
		}
	}
	switch h.Type {
	case spec.DataPage:
		h.entries = int(h.DataPageHeader.V.NumValues)
	case spec.DataPageV2:
		h.entries = int(h.DataPageHeaderV2.V.NumValues)
	}
	p.offset, p.entriesLeft = h.body+int64(h.CompressedPageSize), p.entriesLeft-int64(h.entries)
	if h.CompressedPageSize < 0 || h.UncompressedPageSize < 0 || h.entries < 0 || p.offset > p.end || p.entriesLeft < 0 {
		return h, damaged("the page at byte %d does not fit its column", h.body)
	}
	return h, nil
}

// readBody fills body with a page as it is stored.
func (p *pages) readBody(h header, body []byte) error {
	if had := copy(body, p.kept(h.body)); had < len(body) {
		if n, err := p.file.ReadAt(body[had:], h.body+int64(had)); errors.Is(err, io.EOF) && had+n < len(body) {
			return damaged("the page at byte %d is cut short", h.body)
		} else if had+n < len(body) {
			return err
		}
		if _, err := p.read(h.body+int64(len(body)), 1); err != nil { // while the location still has the last block
			return err
		}
	}
	if h.CRC != 0 && h.CRC != int32(crc32.ChecksumIEEE(body)) {
		return damaged("the page at byte %d fails its checksum", h.body)
	}
	return nil
}

// kept returns what the window has from offset on.
func (p *pages) kept(offset int64) []byte {
	if skip := offset - p.windowAt; skip >= 0 && skip <= int64(len(p.window)) {
		return p.window[skip:]
	}
	return nil
}

// read returns fewer bytes only at the end of the chunk. It reads on to the end of a block, as
// the columns take turns, and a location fetches no less.
func (p *pages) read(offset, length int64) ([]byte, error) {
	length = max(min(length, p.end-offset), 0)
	kept := p.kept(offset)
	if int64(len(kept)) >= length {
		return kept[:length], nil
	}
	window := resize(p.window, int(min((offset+length+driver.BlockSize-1)/driver.BlockSize*driver.BlockSize, p.end)-offset))
	had := copy(window, kept)
	n, err := p.file.ReadAt(window[had:], offset+int64(had))
	if p.window, p.windowAt = window[:had+n], offset; errors.Is(err, io.EOF) {
		err = nil
	}
	return p.window[:min(length, int64(had+n))], err
}
