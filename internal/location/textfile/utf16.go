package textfile

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/text/transform"
)

var replacement = []byte("\uFFFD")

// strictUTF16 tells a file's own U+FFFD from those that the library's decoder puts
// for what it cannot read. It turns each of the latter into the byte 0xff, which is
// not UTF-8, so that the record is rejected. Stored digests depend on those bytes.
type strictUTF16 struct {
	transform.Transformer
	order binary.ByteOrder
}

func (d strictUTF16) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for err == nil && nSrc < len(src) {
		piece, last := d.cut(src[nSrc:])
		var written, read int
		written, read, err = d.Transformer.Transform(dst[nDst:], piece, atEOF || last != 0)
		text, unreadable := dst[nDst:nDst+written], bytes.Count(dst[nDst:nDst+written], replacement)
		if last == '\uFFFD' && err == nil {
			unreadable--
		}
		if unreadable > 0 {
			written = copy(text, bytes.Replace(text, replacement, []byte{0xff}, unreadable))
		}
		nDst, nSrc = nDst+written, nSrc+read
	}
	return nDst, nSrc, err
}

// cut returns src up to its first U+FFFD or low surrogate, and that unit, if any.
// The library would take two low surrogates for one bad character.
func (d strictUTF16) cut(src []byte) (piece []byte, last uint16) {
	for end := 2; end <= len(src); end += 2 {
		if unit := d.order.Uint16(src[end-2:]); unit == '\uFFFD' || unit&0xfc00 == 0xdc00 {
			return src[:end], unit
		}
	}
	return src, 0
}
