// Package compression reads and writes compressed streams. Input is recognised by
// its first bytes, and output by its file's extension.
package compression

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Codec is a kind of compression.
type Codec struct {
	// Name is empty for no compression.
	Name      string
	NewReader func(io.Reader) (io.ReadCloser, error)
	// NewWriter is nil for no compression.
	NewWriter func(io.Writer) (io.WriteCloser, error)

	extensions []string
	hasMagic   func(head []byte) bool
}

var none = Codec{NewReader: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(r), nil }}

var codecs = []Codec{{
	Name:       "gzip",
	NewReader:  func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	NewWriter:  func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
	extensions: []string{".gz"},
	hasMagic:   func(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) },
}, {
	Name: "zstd",
	NewReader: func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
	NewWriter: func(w io.Writer) (io.WriteCloser, error) {
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	},
	extensions: []string{".zst", ".zstd"},
	hasMagic: func(head []byte) bool {
		skippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
		return skippableFrame || bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd"))
	},
}}

// Decompress undoes whatever compression r has, and returns its name. Closing the
// content does not close r.
func Decompress(r io.Reader) (content io.ReadCloser, name string, err error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", err
	}
	codec := none
	if i := slices.IndexFunc(codecs, func(c Codec) bool { return c.hasMagic(head) }); i >= 0 {
		codec = codecs[i]
	}
	content, err = codec.NewReader(buffered)
	return content, codec.Name, err
}

// ForFile returns the codec that the end of a file's name asks for, and that
// extension in lower case. It is empty for no compression.
func ForFile(name string) (codec Codec, extension string) {
	extension = strings.ToLower(filepath.Ext(name))
	if i := slices.IndexFunc(codecs, func(c Codec) bool { return slices.Contains(c.extensions, extension) }); i >= 0 {
		return codecs[i], extension
	}
	return none, ""
}

// TrimExtensions returns an input's name without the extensions of compression.
// These include .gzip, which does not make an output compressed.
func TrimExtensions(name string) string {
	for {
		extension := filepath.Ext(name)
		if codec, _ := ForFile(name); codec.Name == "" && !strings.EqualFold(extension, ".gzip") {
			return name
		}
		name = strings.TrimSuffix(name, extension)
	}
}
