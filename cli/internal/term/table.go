package term

import (
	"bufio"
	"io"
	"strings"
)

const (
	// sampledRows are held back to size the columns. Later rows are streamed.
	sampledRows = 1000
	// maxColumnWidth keeps one long value from spreading every row.
	maxColumnWidth = 60
)

// Table writes rows in aligned columns. Cells are escaped, and never cut.
type Table struct {
	// Indent starts every line, and Right marks the columns that hold numbers.
	Indent string
	Right  map[int]bool

	out    *bufio.Writer
	held   [][]string
	widths []int
	sized  bool
}

// NewTable starts a table. Flush ends it.
func NewTable(out io.Writer) *Table {
	return &Table{out: bufio.NewWriter(out), Right: map[int]bool{}}
}

// Add adds a row, and leaves any error for Flush.
func (t *Table) Add(cells ...string) { _ = t.Row(cells...) }

// Row is Add for a caller that should stop at an error.
func (t *Table) Row(cells ...string) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = Printable(cell); i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		if !t.sized {
			t.widths[i] = max(t.widths[i], min(Width(row[i]), maxColumnWidth))
		}
	}
	if t.held = append(t.held, row); t.sized || len(t.held) == sampledRows {
		return t.writeHeld()
	}
	return nil
}

func (t *Table) writeHeld() (err error) {
	for _, row := range t.held {
		line := []byte(t.Indent)
		shown := len(line)
		for i, cell := range row {
			padding := strings.Repeat(" ", max(t.widths[i]-Width(cell), 0))
			if t.Right[i] {
				line, padding = append(line, padding...), ""
			}
			if line = append(line, cell...); cell != "" {
				shown = len(line)
			}
			line = append(line, padding+"  "...)
		}
		_, err = t.out.Write(append(line[:shown], '\n'))
	}
	t.held, t.sized = t.held[:0], true
	return err
}

// Flush writes what has been held back.
func (t *Table) Flush() error {
	_ = t.writeHeld() // a bufio.Writer keeps its first error
	return t.out.Flush()
}
