package file

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const stateValue = chunk.Value[state](".file")

// state is stored in the ledger, so fields may be added but not changed.
type state struct {
	Layout     OutputSpec `json:"layout"`
	StepID     string     `json:"step"`
	MetaSchema string     `json:"metaSchema,omitempty"`
	// Path is the finished file's, and Temporary is this execution's.
	Path      string `json:"path"`
	Temporary string `json:"temporary"`
	// Content is what the temporary file starts with; any more is to be dropped.
	Content checksum `json:"content"`
	// Totals and frame, which is not stored, are for text.
	Totals totals `json:"totals,omitzero"`
	frame  *Frame
}

func loadState(ctx context.Context) (state, error) {
	s, ok := stateValue.Get(ctx)
	if !ok {
		return s, errors.New("the file was not prepared: a writer that wraps another must forward all its optional methods")
	}
	return s, nil
}

// Planned returns the layout of the file, once the step is prepared.
func Planned(ctx context.Context) (OutputSpec, error) {
	s, err := loadState(ctx)
	return s.Layout, err
}

// OutputSpec is all that decides a file's bytes, apart from its rows.
type OutputSpec struct {
	// Format is the name of a [format.Output].
	Format  string       `json:"format"`
	Columns []row.Column `json:"columns,omitempty"`
	format.OutputStyle
}

// equal leaves out what the first release did not store of a column.
func (l OutputSpec) equal(other OutputSpec) bool {
	sameColumn := func(a, b row.Column) bool { return a.Name == b.Name && a.Kind == b.Kind && a.Type == b.Type }
	return l.Format == other.Format && l.OutputStyle == other.OutputStyle && slices.EqualFunc(l.Columns, other.Columns, sameColumn)
}

func (l OutputSpec) output() (format.Output, error) {
	if l.Format == textOutput.Name {
		return textOutput, nil
	}
	return formats.OutputNamed(l.Format)
}

// header returns what the content starts with.
func (l OutputSpec) header() ([]byte, error) {
	output, err := l.output()
	if output.NewEncoder == nil {
		return nil, err
	}
	return output.NewEncoder(l.options()).Header(), nil
}

func (l OutputSpec) encoder() (format.Encoder, error) {
	output, err := formats.OutputNamed(l.Format)
	if err != nil {
		return nil, err
	}
	return output.NewEncoder(l.options()), nil
}

func (l OutputSpec) options() format.EncoderOptions {
	return format.EncoderOptions{Columns: l.Columns, OutputStyle: l.OutputStyle}
}

// revision is the oldest that a worker may have to write the file.
func (l OutputSpec) revision() int {
	switch output, _ := l.output(); {
	case output.Pack != nil || l.Delimiter != "" || l.Decimal != "":
		return jobctx.RevisionExtensions
	case slices.ContainsFunc(l.Columns, func(c row.Column) bool { return c.Structure != nil && c.Structure.Kind == row.Array }):
		return jobctx.RevisionStyles
	}
	return 1
}

// checkRows fails once there are more than the format holds. What has been written is then of no use.
func (s state) checkRows(ctx context.Context, step *chunk.Control) error {
	output, err := s.Layout.output()
	if err != nil || output.CheckRows(step.Committed, s.Layout.OutputStyle) == nil {
		return err
	}
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	id, _, _ := strings.Cut(s.StepID, "_") // several writers may share the step
	written, err := ledger.Written(ctx, tx, id)
	if err != nil {
		return err
	}
	if err = output.CheckRows(jobctx.Written(ctx, written), s.Layout.OutputStyle); err != nil {
		_ = os.Remove(s.Temporary) // so the next run starts over
	}
	return err
}

// checksum identifies the bytes that were written to it.
type checksum struct {
	Length int64  `json:"length"`
	Sum    uint32 `json:"sum"`
}

func (c *checksum) Write(p []byte) (int, error) {
	c.Length += int64(len(p))
	c.Sum = crc32.Update(c.Sum, crc32.IEEETable, p)
	return len(p), nil
}

// stamp is how a packed file names its content.
func (c *checksum) stamp() string { return fmt.Sprintf("tranche:%d:%08x;", c.Length, c.Sum) }
