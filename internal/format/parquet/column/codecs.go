package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// A codec fills plain, and takes no memory for any more than that.
type codec func(plain, stored []byte) (n int, err error)

var codecs = map[spec.CompressionCodec]codec{
	spec.Uncompressed: fromPlain, spec.Snappy: fromSnappy, spec.Gzip: fromGzip, spec.Brotli: fromBrotli,
	spec.Zstd: fromZstd, spec.Lz4Raw: fromLZ4, spec.Lz4: fromHadoopLZ4,
}

// decompress returns a page of exactly size bytes, which is in buffer.
func decompress(name spec.CompressionCodec, buffer *[]byte, stored []byte, size int) ([]byte, error) {
	decode, known := codecs[name]
	switch {
	case size == 0 && len(stored) == 0:
		return nil, nil
	case !known:
		return nil, unsupported(name)
	}
	*buffer = resize(*buffer, size)
	if n, err := decode((*buffer)[:size:size], stored); err != nil || n != size {
		return nil, damaged("a page is not %d bytes compressed with %s", size, name)
	}
	return *buffer, nil
}

var errTooLong = errors.New("there is more than was declared")

func fromPlain(plain, stored []byte) (int, error) {
	copy(plain, stored)
	return len(stored), nil
}

func fromSnappy(plain, stored []byte) (int, error) {
	if size, err := s2.DecodedLen(stored); err != nil || size != len(plain) {
		return size, err
	}
	decoded, err := s2.Decode(plain, stored)
	return len(decoded), err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func fromZstd(plain, stored []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	decoded, err := decoder.DecodeAll(stored, plain[:0])
	return copy(plain, decoded), err
}

func fromGzip(plain, stored []byte) (int, error) {
	stream, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return 0, err
	}
	return readAll(plain, stream)
}

func fromBrotli(plain, stored []byte) (int, error) {
	return readAll(plain, brotli.NewReader(bytes.NewReader(stored)))
}

// readAll goes on to the stream's end, which is where a checksum is.
func readAll(plain []byte, stream io.Reader) (int, error) {
	n, err := io.ReadFull(stream, plain)
	if _, end := io.ReadFull(stream, make([]byte, 1)); err == nil && !errors.Is(end, io.EOF) {
		err = errTooLong
	}
	return n, err
}

func fromLZ4(plain, stored []byte) (int, error) { return lz4.UncompressBlock(stored, plain) }

// fromHadoopLZ4 reads blocks that each follow their two sizes. Under the same name, Arrow once wrote a bare block.
func fromHadoopLZ4(plain, stored []byte) (n int, err error) {
	const sizes = 8
	rest := stored
	for len(rest) >= sizes {
		want, length := binary.BigEndian.Uint32(rest), binary.BigEndian.Uint32(rest[4:])
		if int64(length) > int64(len(rest)-sizes) {
			break
		}
		size, err := fromLZ4(plain[n:], rest[sizes:][:length])
		if err != nil || int64(size) != int64(want) {
			break
		}
		n, rest = n+size, rest[sizes+length:]
	}
	if len(rest) > 0 {
		return fromLZ4(plain, stored)
	}
	return n, nil
}
