package format

// Options say what to read. Whatever is left empty is detected.
//
// Their JSON is stored and compared, so a new field goes last, with omitempty.
type Options struct {
	// Path is the patterns for location.List, one on each line.
	Path string `json:"-"`

	// Format is one of some format's names.
	Format    string
	Delimiter string
	Encoding  string
	NoHeader  bool
	NoQuotes  bool
	// Columns name the fields in order, in place of the header.
	Columns []string
	Widths  []int
	// SkipLines is how many lines to skip at the start of each file. NoTitles says
	// that no more are to be sought.
	SkipLines  int
	NoTitles   bool
	SkipFooter int
	PadRows    bool
	Trim       bool
}

// Layout starts the layout of a file that is read with these options.
func (o Options) Layout(format string, syntax Syntax) Layout {
	return Layout{Format: format, Syntax: syntax, Columns: o.Columns, NoHeader: o.NoHeader, PadRows: o.PadRows, Trim: o.Trim}
}
