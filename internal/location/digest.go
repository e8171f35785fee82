package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/fake"
)

// Digests are stored, so their definitions can never change.

// Fingerprint reads the files, gives each path its Digest, and holds every later
// read of it to the same bytes. It returns a digest of all the bytes as they are
// on disk, which is empty if any path is a pipe.
func Fingerprint(ctx context.Context, paths []Path) (string, error) {
	all := xxh3.New()
	for i := range paths {
		switch path := &paths[i]; {
		case path.Pipe:
		case fake.Is(path.Name):
			_, _ = fmt.Fprintf(all, "%q", path.Name)
			path.Digest = path.Name
		default:
			_, _ = fmt.Fprintf(all, "%d:", path.Size)
			if err := path.hash(ctx, all); err != nil {
				return "", cannotRead(path.Name, err)
			}
		}
	}
	if slices.ContainsFunc(paths, func(p Path) bool { return p.Pipe }) {
		return "", nil
	}
	return digestOf(all), nil
}

// DigestOf is the digest of a file with this content.
func DigestOf(content string) string { return fmt.Sprintf("%x", xxh3.HashString128(content).Bytes()) }

func digestOf(hash *xxh3.Hasher) string { return fmt.Sprintf("%x", hash.Sum128().Bytes()) }

func (p *Path) hash(ctx context.Context, all io.Writer) error {
	file, err := os.Open(p.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	var hashes []uint64
	blocks := newGuard(file, *p)
	blocks.onBlock = func(block []byte) {
		hashes = append(hashes, xxh3.Hash(block))
		_, _ = all.Write(block)
	}
	raw := untilDone(ctx, blocks)
	p.Digest = contentDigest(ctx, raw)
	_, err = io.Copy(io.Discard, raw)
	p.blockHashes = hashes
	return err
}

// contentDigest is empty for damaged compression, which the read will report.
func contentDigest(ctx context.Context, raw io.Reader) string {
	s, hash := &stream{Reader: raw}, xxh3.New()
	defer s.close()
	if s.decompress() != nil {
		return ""
	}
	if _, err := io.CopyBuffer(hash, untilDone(ctx, s), make([]byte, blockSize)); err != nil {
		return ""
	}
	return digestOf(hash)
}

// Spool reads the pipes among paths to their ends, so that their digests are known
// before they are used. Their content waits in temporary files until release.
func Spool(ctx context.Context, paths []Path) (release func(), err error) {
	var spools []*os.File
	release = func() {
		for _, spool := range spools {
			_ = spool.Close() // its content is no longer wanted
			_ = os.Remove(spool.Name())
		}
	}
	for i := range paths {
		if !paths[i].Pipe {
			continue
		}
		spool, err := os.CreateTemp("", "tranche-pipe-")
		if err == nil {
			spools = append(spools, spool)
			_ = os.Remove(spool.Name()) // so that a kill leaves nothing; Windows waits for release
			err = paths[i].spoolTo(ctx, spool)
		}
		if err != nil {
			return release, fmt.Errorf("cannot copy %s to a temporary file in %s: %w", paths[i], os.TempDir(), err)
		}
	}
	return release, nil
}

func (p *Path) spoolTo(ctx context.Context, spool *os.File) error {
	s, from, err := openPipe(ctx, func() (*stream, error) { return openContent(ctx, *p, new(atomic.Int64)) })
	if err != nil {
		return err
	}
	_, err = io.Copy(spool, readerFunc(func(into []byte) (int, error) { return from.read(ctx, into, nil) }))
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return err
	}
	p.Digest, p.spool = digestOf(s.hash), spool
	_, err = spool.Seek(0, io.SeekStart)
	return err
}
