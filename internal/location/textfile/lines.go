package textfile

import "bytes"

// A Cut says where the next record lies in the text that a [Split] was given.
// The zero value asks for more text, or at the end says that there is no more.
type Cut struct {
	// Length is the record's, without its line end.
	Length int
	// Advance is how much text to pass, and Lines how many line ends are in it.
	Advance, Lines int
	// Skip says that the text passed is not a record.
	Skip bool
}

// A Split finds the first record in text. Final says that no text follows.
type Split func(text []byte, final bool) (Cut, error)

// Lines is the [Split] for one record on each line.
func Lines(text []byte, final bool) (Cut, error) {
	return CutAt(text, LineEnd(text), final), nil
}

// LineEnd returns the index of the first CR or LF, or else len(text).
func LineEnd(text []byte) int {
	// Short strides keep a file with no LF from being searched to its end for
	// every record.
	const stride = 1024
	for from := 0; from < len(text); from += stride {
		part := text[from:min(from+stride, len(text))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		}
		if lf >= 0 {
			return from + lf
		}
	}
	return len(text)
}

// CutAt ends a record at a result of [LineEnd].
func CutAt(text []byte, end int, final bool) Cut {
	switch rest := text[end:]; {
	case len(rest) >= 2 && rest[0] == '\r' && rest[1] == '\n':
		return Cut{Length: end, Advance: end + 2, Lines: 1}
	case len(rest) >= 2, len(rest) == 1 && (final || rest[0] == '\n'):
		return Cut{Length: end, Advance: end + 1, Lines: 1}
	case final:
		return Cut{Length: end, Advance: end}
	}
	return Cut{}
}

// CountLines counts the line ends in text: LF, CRLF or CR.
func CountLines(text []byte) int {
	lines := bytes.Count(text, []byte{'\n'})
	if returns := bytes.Count(text, []byte{'\r'}); returns > 0 {
		lines += returns - bytes.Count(text, []byte("\r\n"))
	}
	return lines
}
