package file

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/location/compression"
)

// copyPublished copies the content from the file that is in place. A packed one cannot give it back.
func (s state) copyPublished(out io.Writer) error {
	file, err := os.Open(s.Path)
	if err != nil {
		return errLost
	}
	defer file.Close()
	codec, _ := compression.ForFile(s.Path)
	in, err := codec.NewReader(file)
	if err != nil {
		return errLost
	}
	defer in.Close()
	if err := s.copyVerified(out, io.LimitReader(in, s.Content.Length+1)); err != nil {
		return fmt.Errorf("%w: %w", errLost, err)
	}
	return nil
}

// verifyPublished fails unless the file that is in place was made of the content.
func (s state) verifyPublished() error {
	if output, err := formats.OutputNamed(s.Layout.Format); err != nil || output.Pack == nil {
		return s.copyPublished(io.Discard)
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return errLost
	}
	defer file.Close()
	_, _ = file.Seek(-format.StampReach, io.SeekEnd) // a shorter file is read from its start
	if tail, err := io.ReadAll(io.LimitReader(file, format.StampReach)); err != nil || !bytes.Contains(tail, []byte(s.Content.stamp())) {
		return errLost
	}
	return nil
}
