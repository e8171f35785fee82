package source

import "strings"

// goTerms rewords advice that names the load command's flags.
var goTerms = strings.NewReplacer(
	"--skip-lines 0", "SkipLines -1", "--skip-lines", "SkipLines", "--skip-footer", "SkipFooter",
	"--delimiter", "Delimiter", "--encoding", "Encoding", "--no-header", "NoHeader", "--columns", "Columns",
	"--no-quotes", "NoQuotes", "--pad-rows", "PadRows", "--null", "Null", "--decimal", "Decimal", "--date-format", "DateFormat", "--format jsonl", "Lines",
)

type rewordedError struct{ error }

func (e rewordedError) Error() string { return goTerms.Replace(e.error.Error()) }
func (e rewordedError) Unwrap() error { return e.error }

func inGoTerms(err error) error {
	if err == nil || !strings.Contains(err.Error(), "--") {
		return err
	}
	return rewordedError{err}
}
