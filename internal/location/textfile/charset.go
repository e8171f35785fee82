package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/tranche/tranche/internal/errs"
)

const (
	utf8Name    = "utf-8"
	westernName = "windows-1252"
)

// charset is a file's encoding. The zero value is "ASCII so far".
type charset struct {
	name string
	// decoder, if set, transcodes the whole stream.
	decoder func() transform.Transformer
	// lossy says that the decoder puts U+FFFD for what it cannot read.
	lossy bool
	// guessed marks Windows-1252 that was only detected. It is transcoded record
	// by record, so that a record in UTF-8 is noticed.
	guessed bool
}

var utf8Charset = charset{name: utf8Name}

func utf16Charset(name string, order binary.ByteOrder) charset {
	return charset{name: name, decoder: func() transform.Transformer { return utf16Decoder{order: order} }}
}

func libraryCharset(name string, e encoding.Encoding) charset {
	return charset{name: name, lossy: true, decoder: func() transform.Transformer { return e.NewDecoder() }}
}

// CheckEncoding reports whether name, which may be empty, is a known encoding.
func CheckEncoding(name string) error {
	_, err := lookupCharset(name)
	return err
}

func lookupCharset(name string) (charset, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "":
		return charset{}, nil
	case "utf8", "utf8sig", "ascii", "usascii":
		return utf8Charset, nil
	case "utf16", "utf16le":
		return utf16Charset("utf-16le", binary.LittleEndian), nil
	case "utf16be":
		return utf16Charset("utf-16be", binary.BigEndian), nil
	case "latin1", "win1252":
		return libraryCharset(westernName, charmap.Windows1252), nil
	}
	e, err := htmlindex.Get(name)
	if err != nil {
		e, err = ianaindex.IANA.Encoding(name)
	}
	if err != nil || e == nil || e == encoding.Replacement {
		return charset{}, errs.Usage(fmt.Errorf("the encoding %q is not known; try utf-8, utf-16, windows-1252, iso-8859-2 or shift_jis", name))
	}
	return libraryCharset(strings.ToLower(name), e), nil
}

// seeing returns the charset that a file's first bytes show, and the length of
// its byte-order mark. A mark outranks the user's word.
func (c charset) seeing(head []byte) (charset, int) {
	has := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	unmarked := c.name == "" && len(head) >= 4
	switch {
	case has("\xef\xbb\xbf"):
		return utf8Charset, 3
	case has("\xff\xfe\x00\x00"):
		return libraryCharset("utf-32le", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)), 4
	case has("\x00\x00\xfe\xff"):
		return libraryCharset("utf-32be", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)), 4
	case has("\xff\xfe"):
		return utf16Charset("utf-16le", binary.LittleEndian), 2
	case has("\xfe\xff"):
		return utf16Charset("utf-16be", binary.BigEndian), 2
	case unmarked && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return utf16Charset("utf-16le", binary.LittleEndian), 0
	case unmarked && head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return utf16Charset("utf-16be", binary.BigEndian), 0
	}
	return c, 0
}

var errForeign = errs.Errorf("the text is neither UTF-8 nor Western European; name its encoding with %s, such as windows-1251, shift_jis or macintosh", errs.Encoding)

// guessCharset chooses between UTF-8 and Windows-1252, which includes Latin-1,
// for text that is not all ASCII.
func guessCharset(text []byte) (charset, error) {
	var valid, invalid, high, unlikely int
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if size > 1 {
			valid++
		} else if r == utf8.RuneError && (utf8.FullRune(text[i:]) || valid == 0) {
			invalid++
		}
		i += size
	}
	if valid >= invalid {
		return utf8Charset, nil
	}
	for i, c := range text {
		if c < utf8.RuneSelf {
			continue
		}
		high++
		// Other alphabets come in runs. DOS and Mac code pages have their
		// accented letters where Windows has rare signs, or nothing.
		inRun := i >= 2 && text[i-1] >= utf8.RuneSelf && text[i-2] >= utf8.RuneSelf
		inWord := i >= 1 && 'a' <= text[i-1] && text[i-1] <= 'z'
		if inRun || strings.IndexByte("\x81\x82\x83\x88\x8d\x8f\x90\x9d", c) >= 0 || inWord && strings.IndexByte("\x84\x87\x8a\x8e\x9f", c) >= 0 {
			unlikely++
		}
	}
	if unlikely*4 >= high {
		return charset{}, errForeign
	}
	return charset{name: westernName, guessed: true}, nil
}

var errMixed = errs.Errorf("the record is in UTF-8, but the text before it is in Windows-1252; save the file in one encoding, or name it with %s", errs.Encoding)

// toUTF8 finishes a record's transcoding. A record that cannot be transcoded is
// returned as it is, with the reason.
func (c charset) toUTF8(record []byte) ([]byte, error) {
	if c.guessed && !isASCII(record) {
		if utf8.Valid(record) {
			return record, errMixed
		}
		decoded, err := charmap.Windows1252.NewDecoder().Bytes(record)
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return record, c.invalid()
		}
		return decoded, nil
	}
	if c.lossy && bytes.Contains(record, []byte("\uFFFD")) {
		return record, c.invalid()
	}
	return record, nil
}

func (c charset) invalid() error {
	return errs.Errorf("the record is not valid %s; name the file's encoding with %s", c.name, errs.Encoding)
}

func isASCII(text []byte) bool {
	var bits uint64
	for ; len(text) >= 32; text = text[32:] {
		bits |= binary.LittleEndian.Uint64(text) | binary.LittleEndian.Uint64(text[8:]) |
			binary.LittleEndian.Uint64(text[16:]) | binary.LittleEndian.Uint64(text[24:])
	}
	for ; len(text) >= 8; text = text[8:] {
		bits |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		bits |= uint64(c)
	}
	return bits&0x8080808080808080 == 0
}

// utf16Decoder turns what is not UTF-16 into what is not UTF-8, so that the
// record is rejected. The library's would put U+FFFD, which is valid text.
type utf16Decoder struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (d utf16Decoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		r, size := d.decode(src[read:])
		if r < 0 && len(src)-read < 4 && !atEOF {
			return written, read, transform.ErrShortSrc
		}
		if read += size; r < 0 {
			dst[written] = 0xff
			written++
		} else {
			written += utf8.EncodeRune(dst[written:], r)
		}
	}
	return written, read, nil
}

// decode returns a negative rune for a broken or incomplete character.
func (d utf16Decoder) decode(src []byte) (r rune, size int) {
	if len(src) < 2 {
		return -1, 1
	}
	if r = rune(d.order.Uint16(src)); !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(src) >= 4 {
		if r = utf16.DecodeRune(r, rune(d.order.Uint16(src[2:]))); r != utf8.RuneError {
			return r, 4
		}
	}
	return -1, 2
}
