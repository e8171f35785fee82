package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// printJSON writes a result on one line.
func printJSON[T any](s *session, result T) error {
	return json.NewEncoder(s.Stdout).Encode(result)
}

// complain prints an error, with its later lines indented.
func (s *session) complain(err error) {
	lines := strings.Split(withoutPasswords(err.Error()), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	_, _ = fmt.Fprintf(s.Stderr, "%s: %s\n", s.Name, strings.Join(lines, "\n  ")) // there is nowhere else to say it
}

var urlPassword = regexp.MustCompile(`(://[^:/@\s]*:)\S*@`)

// withoutPasswords is for errors that repeat a misplaced argument.
func withoutPasswords(text string) string { return urlPassword.ReplaceAllString(text, "${1}***@") }

// printable escapes whatever a terminal would act on instead of showing.
func printable(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
