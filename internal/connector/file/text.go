package file

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"

	"github.com/fxamacker/cbor/v2"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
)

// This file is what differs for text that a job makes itself. Each item is staged with what
// it adds to the sums. A checkpoint adds those up as it appends the text, and stores both the
// totals and the length, so that the one counts just what the other holds. The header and the
// footer need the totals, so they join the content only when it is published.

// textOutput is no format's, as only a job's own code can write it.
var textOutput = format.Output{Name: "text"}

// A Frame is what stands before and after the items of a text file.
type Frame struct{ Header, Footer Summary }

// A Summary makes text of the totals. A nil one makes none.
type Summary func(ctx context.Context, count int64, sums map[string]int64) (string, error)

func (f Summary) of(ctx context.Context, t totals) (string, error) {
	if f == nil {
		return "", nil
	}
	return f(ctx, t.Count, t.clone().Sums)
}

// A TextItem is staged, so it may not change.
type TextItem struct {
	_    struct{} `cbor:",toarray"`
	Text []byte
	Sums map[string]int64
}

// StageText is [Stage] for a [Writer] with a Frame.
func StageText[T any](ctx context.Context, batch *chunk.Batch[T], render func(T) (TextItem, error)) error {
	if layout, err := Planned(ctx); err == nil && layout.Format != textOutput.Name {
		return fmt.Errorf("the manager writes %s, and this worker text; change the job's Version when its writer changes", layout.Format)
	}
	return Stage(ctx, batch, func(to []byte, item *T) ([]byte, error) {
		rendered, err := render(*item)
		if err != nil {
			return nil, err
		}
		for name := range rendered.Sums {
			if format.CheckText([]byte(name)) != nil { // JSON would change it
				return nil, fmt.Errorf("the name of the sum %q is not text in UTF-8", name)
			}
		}
		encoded, err := cbor.Marshal(rendered)
		return append(to, encoded...), err
	})
}

// totals are those of the items in a file's content.
type totals struct {
	Count int64            `json:"count"`
	Sums  map[string]int64 `json:"sums,omitempty"`
	// Start is that of the content's first bytes, by which it is found behind a header.
	Start checksum `json:"start"`
}

const maxStart, maxHeader = 256, 1 << 20

// clone returns totals that may be changed, as those of a stored state may not.
func (t totals) clone() totals {
	sums := make(map[string]int64, len(t.Sums))
	maps.Copy(sums, t.Sums)
	return totals{t.Count, sums, t.Start}
}

func (t *totals) add(item TextItem) error {
	t.Count++
	_, _ = t.Start.Write(item.Text[:min(len(item.Text), maxStart-int(t.Start.Length))])
	for name, amount := range item.Sums {
		sum := t.Sums[name] + amount
		if sum > t.Sums[name] != (amount > 0) {
			return errs.Errorf("the sum %q does not fit an int64; add up larger units, and %s", name, errs.StartAfresh)
		}
		t.Sums[name] = sum
	}
	return nil
}

// A totalizer takes whole parts. It passes on their text, and adds up the rest.
type totalizer struct {
	totals *totals
	out    io.Writer
}

func (t totalizer) Write(part []byte) (_ int, err error) {
	for rest := part; len(rest) > 0; {
		var item TextItem
		if rest, err = cbor.UnmarshalFirst(rest, &item); err != nil {
			return 0, fmt.Errorf("a part in tranche_part is damaged: %w", err)
		}
		if err := t.totals.add(item); err != nil {
			return 0, err
		}
		if _, err := t.out.Write(item.Text); err != nil {
			return 0, err
		}
	}
	return len(part), nil
}

// publishFramed publishes a second temporary file, which has the content in its frame.
func (s state) publishFramed(ctx context.Context, step *chunk.Control) error {
	header, err := s.frame.Header.of(ctx, s.Totals)
	if err != nil {
		return fmt.Errorf("its header: %w", err)
	}
	footer, err := s.frame.Footer.of(ctx, s.Totals)
	if err != nil {
		return fmt.Errorf("its footer: %w", err)
	}
	whole := s
	whole.Temporary, whole.Content, whole.frame = s.Temporary+".whole", checksum{}, nil
	err = s.create(whole.Temporary, func(file io.Writer) error {
		out := io.MultiWriter(file, &whole.Content)
		_, headerErr := io.WriteString(out, header)
		contentErr := s.copyContent(ctx, out)
		_, footerErr := io.WriteString(out, footer)
		return errors.Join(headerErr, contentErr, footerErr)
	})
	if err != nil {
		return err
	}
	// Without the content's file, this step is in place already, or a later execution has
	// taken over. What is there is then only compared, as it may have more items.
	if _, err := os.Stat(s.Temporary); err != nil {
		if err := os.Remove(whole.Temporary); err != nil {
			return err
		}
	}
	if err := whole.publish(ctx, step); err != nil {
		_ = os.Remove(whole.Temporary) // the next try makes it anew
		return err
	}
	if _ = os.Remove(s.Temporary); s.isUploaded() { // the file is in place, whatever is left
		_ = os.Remove(s.folder())
	}
	return nil
}

// contentOf returns the part of a published file that should be the content. It does not
// make the header again, as that may have the time in it, and so another length.
func (s state) contentOf(file io.Reader) io.Reader {
	if s.frame == nil {
		return io.LimitReader(file, s.Content.Length+1)
	}
	in, start := bufio.NewReaderSize(file, maxStart), s.Totals.Start
	for range maxHeader {
		next, err := in.Peek(int(start.Length))
		if err != nil || crc32.ChecksumIEEE(next) == start.Sum {
			break
		}
		_, _ = in.Discard(1)
	}
	return io.LimitReader(in, s.Content.Length)
}
