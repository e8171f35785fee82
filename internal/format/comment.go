package format

import (
	"bytes"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/parse"
)

// UsualComment starts the only comments that are recognized without being named.
const UsualComment = "#"

// A CommentLine is one of a text's first lines.
type CommentLine struct {
	Text       []byte
	LinesAbove int
}

// LeadingComments returns the lines that start with prefix, up to the first other
// line that is not blank. An empty prefix starts none.
func LeadingComments(text, prefix []byte) (comments []CommentLine) {
	for lines := 0; len(text) > 0 && len(prefix) > 0; lines++ {
		cut, _ := textfile.Lines(text, true) // it never fails
		if line := text[:cut.Length]; bytes.HasPrefix(line, prefix) {
			comments = append(comments, CommentLine{line, lines})
		} else if !IsBlank(line, "") {
			break
		}
		text = text[cut.Advance:]
	}
	return comments
}

// WithoutComments returns a split that skips each line which starts with prefix where
// a record would. An empty prefix starts none.
func WithoutComments(split textfile.Split, prefix []byte) textfile.Split {
	return (&Framing{Split: split}).withoutComments(prefix, new(int64))
}

func (f *Framing) withoutComments(prefix []byte, count *int64) textfile.Split {
	if len(prefix) == 0 {
		return f.Split
	}
	return func(text []byte, final bool) (textfile.Cut, error) {
		mayStart := bytes.HasPrefix(text, prefix) || !final && bytes.HasPrefix(prefix, text)
		if !mayStart || f.MidValue != nil && f.MidValue() {
			return f.Split(text, final)
		}
		cut, err := textfile.Lines(text, final)
		if cut.Skip = true; cut.Advance > 0 {
			*count++
		}
		return cut, err
	}
}

// IsRemark reports whether a line starts as comments do, and values such as #fff do not.
func IsRemark(line []byte) bool {
	return string(line) == UsualComment || bytes.HasPrefix(line, []byte("# ")) || bytes.HasPrefix(line, []byte("##"))
}

// CommentAsHeader is the warning for a header that may be a comment.
func CommentAsHeader(header []byte) error {
	return errs.Errorf("%s is taken for the header; %w", parse.Excerpt(header), commentAdvice(header))
}

// CommentPrefix returns a usual start of comments that the line has, and none of the lines
// to keep. It is empty if there is none.
func CommentPrefix(line []byte, keep ...[]byte) string {
	for _, prefix := range []string{UsualComment, "# ", "##", "//", "--", "%", "% ", "%%"} {
		starts := func(text []byte) bool { return bytes.HasPrefix(text, []byte(prefix)) }
		if starts(line) && !slices.ContainsFunc(keep, starts) {
			return prefix
		}
	}
	return ""
}

// commentAdvice says how to be rid of a comment without losing the lines to keep,
// which may start with # too.
func commentAdvice(comment []byte, keep ...[]byte) error {
	if prefix := CommentPrefix(comment, keep...); prefix != "" {
		return errs.Errorf("if all lines that start with %q are comments, add %s", prefix, errs.Comment.With(prefix))
	}
	return errs.Errorf("if it is a comment, remove it, as %s would leave out other lines too", errs.Comment)
}
