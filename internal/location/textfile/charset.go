package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/tranche/tranche/internal/errs"
)

// charset is a file's encoding. The zero value is "ASCII so far".
type charset struct {
	name string
	// encoding, if set, decodes the whole stream. It puts U+FFFD for what it cannot read.
	encoding encoding.Encoding
	// utf16Order is set for UTF-16, which may have a U+FFFD of its own. In any other
	// encoding, a record with that character is rejected.
	utf16Order binary.ByteOrder
	// guessed marks Windows-1252 that was only detected. It is decoded record by
	// record, so that a record in UTF-8 is noticed.
	guessed bool
	// words are some that depend on that guess, for the user to judge it by.
	words []string
}

var (
	plainUTF8   = charset{name: "utf-8"}
	utf16LE     = charset{name: "utf-16le", encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), utf16Order: binary.LittleEndian}
	utf16BE     = charset{name: "utf-16be", encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), utf16Order: binary.BigEndian}
	utf32LE     = charset{name: "utf-32le", encoding: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}
	utf32BE     = charset{name: "utf-32be", encoding: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}
	windows1252 = charset{name: "windows-1252", encoding: charmap.Windows1252}
)

// CheckEncoding reports whether name, which may be empty, is a known encoding.
func CheckEncoding(name string) error {
	_, err := lookupCharset(name)
	return err
}

// Transcodes reports whether name is that of an encoding other than UTF-8.
func Transcodes(name string) bool {
	named, _ := lookupCharset(name) // an unknown one is refused elsewhere
	return named.encoding != nil
}

func lookupCharset(name string) (charset, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "":
		return charset{}, nil
	case "utf8", "utf8sig", "ascii", "usascii":
		return plainUTF8, nil
	case "utf16", "utf16le":
		return utf16LE, nil
	case "utf16be":
		return utf16BE, nil
	case "latin1", "win1252":
		return windows1252, nil
	}
	e, err := htmlindex.Get(name)
	if err != nil {
		e, err = ianaindex.IANA.Encoding(name)
	}
	if err != nil || e == nil || e == encoding.Replacement {
		return charset{}, errs.Usage(fmt.Errorf("the encoding %q is not known; try utf-8, utf-16, windows-1252, iso-8859-2 or shift_jis", name))
	}
	return charset{name: strings.ToLower(name), encoding: e}, nil
}

// sniffCharset returns the charset that a file's first bytes show, or else the
// named one, and the length of its byte-order mark. A mark outranks the name.
// unicode.BOMOverride would not say what it chose, and takes UTF-32 for UTF-16.
func sniffCharset(head []byte, named charset) (charset, int) {
	has := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	unnamed := named.name == "" && len(head) >= 4
	switch {
	case has("\xef\xbb\xbf"):
		return plainUTF8, 3
	case has("\xff\xfe\x00\x00"):
		return utf32LE, 4
	case has("\x00\x00\xfe\xff"):
		return utf32BE, 4
	case has("\xff\xfe"):
		return utf16LE, 2
	case has("\xfe\xff"):
		return utf16BE, 2
	case unnamed && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return utf16LE, 0
	case unnamed && head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return utf16BE, 0
	}
	return named, 0
}

var errNotWestern = errs.Errorf("the text is neither UTF-8 nor Western European; name its encoding with %s if it is Cyrillic, or as shift_jis, macintosh and so on",
	errs.Encoding.With("windows-1251"))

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
		return plainUTF8, nil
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
		return charset{}, errNotWestern
	}
	return charset{name: windows1252.name, guessed: true, words: accentedWords(text)}, nil
}

// accentedWords returns the first few words that are not ASCII, as Windows-1252 has them.
func accentedWords(text []byte) (words []string) {
	const count, longest = 3, 30
	endsWord := func(r rune) bool { return r < utf8.RuneSelf && (r|0x20 < 'a' || r|0x20 > 'z') }
	for word := range bytes.FieldsFuncSeq(text, endsWord) {
		if IsASCII(word) {
			continue
		}
		decoded, _ := charmap.Windows1252.NewDecoder().Bytes(word[:min(len(word), longest)]) // it takes any byte
		if words = append(words, string(decoded)); len(words) == count {
			break
		}
	}
	return slices.Compact(words)
}

var errMixed = errs.Errorf("the record is in UTF-8, but the text before it is in Windows-1252; save the file in one encoding, or if the record only looks like UTF-8, add %s",
	errs.Encoding.With(windows1252.name))

// newReader decodes a stream, unless that is left to toUTF8 or not needed.
func (c charset) newReader(r io.Reader) io.Reader {
	switch {
	case c.utf16Order != nil:
		return transform.NewReader(r, strictUTF16{c.encoding.NewDecoder(), c.utf16Order})
	case c.encoding != nil:
		return c.encoding.NewDecoder().Reader(r)
	}
	return r
}

// toUTF8 finishes a record's transcoding. A record that cannot be transcoded is
// returned as it is, with the reason.
func (c charset) toUTF8(record []byte) ([]byte, error) {
	if c.guessed && !IsASCII(record) {
		if utf8.Valid(record) {
			return record, errMixed
		}
		decoded, err := charmap.Windows1252.NewDecoder().Bytes(record)
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return record, c.invalid()
		}
		return decoded, nil
	}
	if c.encoding != nil && c.utf16Order == nil && bytes.Contains(record, replacement) {
		return record, c.invalid()
	}
	return record, nil
}

func (c charset) invalid() error {
	return errs.Errorf("the record is not valid %s; name the file's encoding with %s", c.name, errs.Encoding)
}

// IsASCII reports whether text reads the same in any encoding that could be guessed.
func IsASCII(text []byte) bool {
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
