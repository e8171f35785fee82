package cli

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/urlname"
)

// printJSON writes a result on one line.
func printJSON[T any](s *session, result T) error {
	return json.NewEncoder(s.Stdout).Encode(result)
}

// openLog sets up the log. A --log-level that is given is obeyed even with --quiet.
func (s *session) openLog(flags *pflag.FlagSet) {
	screen := s.screen
	if s.quiet && !flags.Changed("log-level") {
		s.logLevel, screen = slog.LevelWarn, term.NewScreen(s.heldLog)
	}
	s.log = s.newLogger(screen)
}

func (s *session) newLogger(screen *term.Screen) *slog.Logger {
	if s.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(screen, &slog.HandlerOptions{Level: s.logLevel}))
	}
	return slog.New(term.NewHandler(screen, s.logLevel))
}

// say prints a line of a launching command's results, unless they are JSON.
func (s *session) say(line string) {
	switch {
	case s.json:
	case s.quiet:
		fmt.Fprintln(s.heldOutput, line)
	default:
		fmt.Fprintln(s.Stdout, line) // the summary will fail in the same way
	}
}

// releaseHeld prints what --quiet has kept back, and keeps nothing from then on.
func (s *session) releaseHeld() {
	if dropped := s.heldOutput.Release() + s.heldLog.Release(); dropped > 0 {
		s.log.Warn("--quiet has left out " + counted(int64(dropped), "earlier line"))
	}
}

// wantsJSONLogs looks for the flag by itself, so that even an error in
// the arguments can be JSON.
func wantsJSONLogs(args []string) bool {
	format := os.Getenv("TRANCHE_LOG_FORMAT")
	for i, arg := range args {
		if value, joined := strings.CutPrefix(arg, "--log-format="); joined {
			format = value
		} else if i > 0 && args[i-1] == "--log-format" {
			format = arg
		}
	}
	return format == "json"
}

// printError prints an error, whatever the log level. Attributes are for JSON.
func (s *session) printError(err error, attributes ...any) {
	s.releaseHeld()
	text := s.errorText(err)
	if s.jsonErrors {
		slog.New(slog.NewJSONHandler(s.screen, nil)).Error(text, append(attributes, "exit_code", exitCode(err))...)
		return
	}
	fmt.Fprintf(s.screen, "%s: %s\n", s.Name, term.Indented(text, "  "))
}

// errorText is an error as it may be shown, stored or posted, or "" for none.
func (s *session) errorText(err error) string {
	if err == nil {
		return ""
	}
	text := err.Error()
	if strings.Contains(s.notifyURL, "://") { // anything else may be a common word
		text = strings.ReplaceAll(text, s.notifyURL, "***")
	}
	return urlname.Scrub(withoutPasswords(text))
}

var (
	urlCredentials = regexp.MustCompile(`(://?[^:/@\s]*:|(?:nats|tls)://?)\S*@`) // one slash, if it was taken for a path
	namedPassword  = regexp.MustCompile(`(?i)(password=)[^\s&"]+`)
)

// withoutPasswords is for errors that repeat a misplaced argument.
func withoutPasswords(text string) string {
	return namedPassword.ReplaceAllString(urlCredentials.ReplaceAllString(text, "${1}***@"), "${1}***")
}

func counted(count int64, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return humanize.Comma(count) + " " + noun + "s"
}

func countsText(read, written, filtered, rejected int64) string {
	return fmt.Sprintf("%s read, %s written, %s filtered, %s rejected", humanize.Comma(read), humanize.Comma(written), humanize.Comma(filtered), humanize.Comma(rejected))
}
