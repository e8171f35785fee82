package rejectfile

import (
	"bufio"
	"strings"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/lines"
)

// shape is what the records of one file have in common.
type shape struct {
	step, header string
	// dialect is zero unless they are CSV.
	dialect csv.Dialect
	// marked says that the file starts with a byte order mark.
	marked bool
	// fragments of records are kept apart from the rejects that they would run into.
	fragments bool
}

// dialects has for each source the part of a shape that its layout decides.
type dialects map[string]shape

func (s Saver) dialects() dialects {
	all := dialects{}
	for source, header := range s.Sources {
		layout, _ := formats.LayoutOf(header) // a job's own reader may send any header
		of := shape{marked: layout.FixedEncoding}
		if dialect, isCSV := layout.Syntax.(*csv.Dialect); isCSV {
			of.dialect = *dialect
		}
		all[source] = of
	}
	return all
}

func (d dialects) shapeOf(r ledger.Rejected) shape {
	of := d[r.Source]
	of.step, of.header, of.fragments = r.Step, string(r.Header), lines.IsFragment(r.Reason)
	return of
}

// maxStart is about as much of a file as detection sees.
const maxStart = 256 << 10

// content is what is kept of a file that is being written.
type content struct {
	shape
	start []byte
	begun bool
}

// write leaves any error for Flush.
func (c *content) write(out *bufio.Writer, line []byte) {
	if c.marked && !c.begun {
		_, _ = out.WriteString("\ufeff")
	}
	c.begun = true
	_, _ = out.Write(line)
	_ = out.WriteByte('\n')
	if len(c.start)+len(line) < maxStart {
		c.start = append(append(c.start, line...), '\n')
	}
}

func (c *content) flags() string {
	if c.dialect == (csv.Dialect{}) {
		return ""
	}
	var flags []string
	for _, setting := range c.dialect.Settings(c.start, c.header == "") {
		flags = append(flags, setting.Flag)
	}
	return strings.Join(flags, " ")
}
