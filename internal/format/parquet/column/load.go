package column

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	spec "github.com/parquet-go/parquet-go/format"
)

// A dictionary is decoded only once a page needs it, as the later pages of a chunk often do not.
type dictionary struct {
	values
	header  *header
	decoded bool
	held    int64
}

// nextDataPage notes any dictionary that it passes.
func (c *Cursor) nextDataPage() (header, error) {
	for {
		switch h, err := c.pages.next(); {
		case err != nil, h.Type == spec.DataPage, h.Type == spec.DataPageV2:
			return h, err
		case h.Type == spec.DictionaryPage && c.dictionary.header == nil:
			c.dictionary.header = &h
		case h.Type != spec.IndexPage:
			return h, damaged("the page at byte %d is out of place", h.body)
		}
	}
}

// sizeOf is about the memory that a page takes once it is decoded.
func (c *Cursor) sizeOf(h header, encoding spec.Encoding, entries int) int64 {
	const levels, index, deltas = 2, 4, 16
	perEntry := levels + index + deltas + c.Width
	switch {
	case encoding == spec.Plain && c.Width > 0:
		perEntry = levels
	case encoding == spec.Plain, isIndexed(encoding): // an offset is as large as an index
		perEntry = levels + index
	case encoding == spec.ByteStreamSplit:
		perEntry = levels + c.Width
	}
	return int64(h.UncompressedPageSize) + int64(entries)*int64(perEntry)
}

func isIndexed(encoding spec.Encoding) bool {
	return encoding == spec.PlainDictionary || encoding == spec.RLEDictionary //nolint:staticcheck // Spark still writes the first
}

// bodyOf returns a page as it is stored. It is valid until any cursor reads another.
func (c *Cursor) bodyOf(h header) ([]byte, error) {
	g := c.group
	if err := c.hold(&g.storedHeld, max(g.storedHeld, int64(h.CompressedPageSize))); err != nil {
		return nil, err
	}
	g.stored = slices.Grow(g.stored[:0], int(h.CompressedPageSize))[:h.CompressedPageSize]
	return g.stored, c.pages.readBody(h, g.stored)
}

// load makes a data page the current one.
func (c *Cursor) load(h header) error {
	encoding, split := h.DataPageHeader.V.Encoding, c.splitV1
	if h.Type == spec.DataPageV2 {
		encoding, split = h.DataPageHeaderV2.V.Encoding, c.splitV2
	}
	if c.indexed = isIndexed(encoding); c.indexed && !c.dictionary.decoded {
		if err := c.loadDictionary(); err != nil {
			return err
		}
	}
	if err := c.hold(&c.held, c.sizeOf(h, encoding, h.entries)); err != nil {
		return err
	}
	body, err := c.bodyOf(h)
	if err == nil {
		body, err = split(h, body)
	}
	if err != nil {
		return err
	}
	present := h.entries
	if c.MaxDefinition > 0 {
		present = bytes.Count(c.definitions, []byte{c.MaxDefinition})
	}
	if c.indexed {
		err = c.loadIndexes(body, present)
	} else {
		err = c.values.decode(c.Leaf, encoding, body, present, func(size int64) error { return c.hold(&c.held, c.held+size) })
	}
	if err == nil {
		c.count, c.at, c.nextValue = uint(h.entries), 0, 0
	}
	return err
}

// splitV1 decodes a page's levels, and returns its encoded values.
func (c *Cursor) splitV1(h header, body []byte) (rest []byte, err error) {
	if rest, err = decompress(c.pages.codec, &c.plain, body, int(h.UncompressedPageSize)); err != nil {
		return nil, err
	}
	levels := func(into *[]uint8, most uint8, encoding spec.Encoding) (err error) {
		if most == 0 {
			return nil
		} else if encoding != spec.RLE {
			return unsupported(encoding)
		}
		var encoded []byte
		if encoded, rest, err = cutSized(rest); err != nil {
			return err
		}
		return decodeLevels(into, most, encoded, h.entries)
	}
	if err := levels(&c.repetitions, c.MaxRepetition, h.DataPageHeader.V.RepetitionLevelEncoding); err != nil {
		return nil, err
	}
	err = levels(&c.definitions, c.MaxDefinition, h.DataPageHeader.V.DefinitionLevelEncoding)
	return rest, err
}

// splitV2 is splitV1 for a page whose levels are never compressed.
func (c *Cursor) splitV2(h header, body []byte) ([]byte, error) {
	v2 := &h.DataPageHeaderV2.V
	middle, end := int(v2.RepetitionLevelsByteLength), int(v2.RepetitionLevelsByteLength)+int(v2.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(body), int(h.UncompressedPageSize)) {
		return nil, errShort
	}
	if err := decodeLevels(&c.repetitions, c.MaxRepetition, body[:middle], h.entries); err != nil {
		return nil, err
	}
	if err := decodeLevels(&c.definitions, c.MaxDefinition, body[middle:end], h.entries); err != nil {
		return nil, err
	}
	codec := c.pages.codec
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		codec = spec.Uncompressed
	}
	return decompress(codec, &c.plain, body[end:], int(h.UncompressedPageSize)-end)
}

func decodeLevels(into *[]uint8, most uint8, encoded []byte, count int) (err error) {
	if most == 0 || count == 0 {
		*into = (*into)[:0]
		return nil
	}
	if *into, err = decodeRuns(*into, encoded, bits.Len8(most), count); err == nil && slices.Max(*into) > most {
		return damaged("a value is nested more deeply than the schema allows")
	}
	return err
}

func (c *Cursor) loadIndexes(encoded []byte, count int) (err error) {
	if count == 0 {
		return nil
	} else if len(encoded) == 0 || encoded[0] > 32 {
		return errShort
	}
	c.indexes, err = decodeRuns(c.indexes, encoded[1:], int(encoded[0]), count)
	if err == nil && int64(slices.Max(c.indexes)) >= int64(c.dictionary.header.DictionaryPageHeader.V.NumValues) {
		return damaged("a value is not in its dictionary")
	}
	return err
}

func (c *Cursor) loadDictionary() error {
	d := &c.dictionary
	if d.header == nil || d.header.DictionaryPageHeader.V.NumValues < 0 {
		return damaged("its dictionary is missing")
	}
	count := int(d.header.DictionaryPageHeader.V.NumValues)
	if err := c.hold(&d.held, c.sizeOf(*d.header, spec.Plain, count)); err != nil {
		return err
	}
	body, err := c.bodyOf(*d.header)
	if err != nil {
		return err
	}
	if body, err = decompress(c.pages.codec, new([]byte), body, int(d.header.UncompressedPageSize)); err != nil {
		return err
	}
	d.decoded = true
	return d.decodePlain(c.Leaf, body, count)
}

// cutSized splits off the bytes whose length comes first.
func cutSized(encoded []byte) (sized, rest []byte, err error) {
	if len(encoded) < 4 || int64(binary.LittleEndian.Uint32(encoded)) > int64(len(encoded)-4) {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(encoded))
	return encoded[4:end], encoded[end:], nil
}

var errShort = damaged("a page has less than its header says")

func unsupported(what fmt.Stringer) error {
	return fmt.Errorf("it uses %s, which cannot be read; write the file with the default encodings, and Snappy or Zstandard", what)
}
