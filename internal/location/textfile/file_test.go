package textfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location"
)

func find(t *testing.T, pattern string) location.Object {
	objects, err := location.List(t.Context(), pattern)
	require.NoError(t, err)
	return objects[0]
}

func openText(t *testing.T, text []byte) *File {
	path := filepath.Join(t.TempDir(), "in")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	f, err := Open(t.Context(), find(t, path), "")
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f
}

func TestLineEndsAcrossBlocks(t *testing.T) {
	for shift := range 3 {
		const count = blockSize
		f := openText(t, []byte(strings.Repeat("x", shift)+strings.Repeat("x\r\n", count)))
		var record Record
		for line := int64(1); line <= count; line++ {
			if err := f.Next(Lines, &record); err != nil || record.Line != line || len(record.Bytes) == 0 {
				require.Failf(t, "wrong record", "line %d: %v, %+v", line, err, record)
			}
		}
		require.Equal(t, io.EOF, f.Next(Lines, &record))
	}
}

func TestRecordLimit(t *testing.T) {
	longest := bytes.Repeat([]byte{'x'}, MaxRecord)
	f := openText(t, bytes.Join([][]byte{longest, []byte("\r\n"), longest, []byte("xxx\n")}, nil))
	var record Record
	require.NoError(t, f.Next(Lines, &record))
	require.Equal(t, MaxRecord, len(record.Bytes)) //nolint:testifylint // Len would print the record
	require.ErrorContains(t, f.Next(Lines, &record), "line 2: the record is longer than the limit of 64 MiB")
	require.LessOrEqual(t, len(f.buffer), MaxRecord+2)
}

func openStdin(ctx context.Context, t *testing.T, start string) (f *File, producer *os.File) {
	consumer, producer, err := os.Pipe()
	require.NoError(t, err)
	stdin := os.Stdin
	os.Stdin = consumer
	t.Cleanup(func() { os.Stdin = stdin; _ = producer.Close() })
	_, err = producer.WriteString(start)
	require.NoError(t, err)
	f, err = Open(ctx, find(t, "-"), "")
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f, producer
}

func TestSlowPipeIsSampledAndCanBeStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	f, _ := openStdin(ctx, t, "a\nb\nhalf")
	text, whole, err := f.Sample()
	require.NoError(t, err)
	require.Equal(t, "a\nb\nhalf", string(text))
	require.False(t, whole)

	var record Record
	for _, file := range []*File{f.Fork(), f} {
		require.NoError(t, file.Next(Lines, &record))
		require.NoError(t, file.Next(Lines, &record))
		require.Equal(t, "b", string(record.Bytes))
	}
	require.Equal(t, io.EOF, f.Fork().Next(Lines, &record), "half a line is no record")
	go stop()
	require.ErrorIs(t, f.Next(Lines, &record), context.Canceled)
}

func TestEndOfPipeAfterAStopIsNoEnd(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	f, producer := openStdin(ctx, t, "half")
	require.NoError(t, producer.Close())
	stop()
	require.ErrorIs(t, f.Next(Lines, new(Record)), context.Canceled)
}

func TestUTF16KeepsItsOwnReplacementCharacter(t *testing.T) {
	const high, low, own = 0xd83d, 0xde00, 0xfffd
	for want, units := range map[string][]uint16{
		"😀":                   {high, low},
		"a\uFFFDb\uFFFD":      {'a', own, 'b', own},
		"\xffa":               {high, 'a'},
		"a\xff":               {'a', high},
		"\xff\xff":            {low, low},
		"\xff\uFFFD\xff\xff😀": {high, own, low, high, high, low},
		"\uFD00ÿ\uFF00ý":      {0xfd00, 0x00ff, 0xff00, 0x00fd}, // the bytes of U+FFFD, across two units
	} {
		const count = 3000 // enough to cross the decoder's buffers
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			raw, err := binary.Append(nil, order, slices.Concat([]uint16{0xfeff}, slices.Repeat(append(units, '\n'), count)))
			require.NoError(t, err)
			f, record := openText(t, append(raw, 'a')), Record{}
			for line := range int64(count) {
				require.NoError(t, f.Next(Lines, &record))
				require.Equal(t, Record{Bytes: []byte(want), Line: line + 1}, record)
			}
			require.NoError(t, f.Next(Lines, &record))
			require.Equal(t, "\xff", string(record.Bytes), "half a unit")
		}
	}
}

// FuzzEncodings checks that what is accepted as text is the whole of the input.
func FuzzEncodings(f *testing.F) {
	for _, seed := range []string{"a\x00\x3d\xd8\x00\xde", "\x00\xd8a\x00", "a", "caf\xe9", "caf\xc3\xa9\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, err := io.ReadAll(utf16LE.newReader(iotest.OneByteReader(bytes.NewReader(raw))))
		require.NoError(t, err)
		if utf8.Valid(text) {
			again, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(string(text))))
			require.NoError(t, err)
			require.Equal(t, string(raw), string(again))
		}
		set, err := guessCharset(raw)
		if errors.Is(err, errNotWestern) || set.guessed {
			require.False(t, utf8.Valid(raw))
		}
		if text, fault := set.toUTF8(raw); set.guessed && fault == nil {
			require.True(t, utf8.Valid(text))
			require.Equal(t, len(raw), utf8.RuneCount(text))
		}
	})
}
