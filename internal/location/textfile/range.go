package textfile

import "github.com/tranche/tranche/internal/location/driver"

// Of returns a file of text that needs no decoding. Unless it is final, its records end
// with the last that is surely whole.
func Of(text []byte, line int64, final bool) *File {
	return &File{charset: plainUTF8, unread: text, read: int64(len(text)), final: final, line: line}
}

// Offset is where the unread text starts in the object, unless [File.WhyIndivisible] objects.
func (f *File) Offset() int64 { return f.read - int64(len(f.unread)) }

// WhyIndivisible says why the records from here on are not simply ranges of the object's
// bytes. It is empty if they are.
func (f *File) WhyIndivisible() string {
	switch {
	case f.Object.Generated:
		return "it is generated"
	case !f.Object.HasRanges():
		return "it can be read only from its start"
	case f.Object.Private:
		return "its URL is a secret"
	case f.Compression != "":
		return "it is compressed"
	case f.charset.guessed || f.charset.encoding != nil:
		return "it is in " + f.charset.name + ", not UTF-8"
	}
	return ""
}

// SkipTo passes over text that another has read, which has so many lines.
func (f *File) SkipTo(offset, lines int64) error {
	f.unread, f.read, f.final, f.line = nil, offset, false, f.line+lines
	f.stream.text = f.stream.content
	if err := f.stream.content.SkipTo(f.stream.ctx, offset); err != nil {
		return driver.CannotRead(f.Object.Label, err)
	}
	return nil
}
