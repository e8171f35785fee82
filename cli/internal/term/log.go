package term

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// handler writes one line for each record: time, level, message, attributes.
type handler struct {
	screen *Screen
	level  slog.Leveler
	color  bool
	group  string
	attrs  []field
}

type field struct{ key, value string }

// NewHandler returns a log handler for people. On a terminal it leaves out the
// date and the INFO level, and uses color unless NO_COLOR is set.
func NewHandler(screen *Screen, level slog.Leveler) slog.Handler {
	return handler{screen: screen, level: level, color: screen.Terminal() && os.Getenv("NO_COLOR") == ""}
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level.Level() }

func (h handler) WithGroup(name string) slog.Handler {
	if name != "" {
		h.group += name + "."
	}
	return h
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Clip(h.attrs)
	for _, attr := range attrs {
		h.attrs = appendAttr(h.attrs, h.group, attr)
	}
	return h
}

func appendAttr(fields []field, group string, attr slog.Attr) []field {
	switch value := attr.Value.Resolve(); {
	case value.Kind() == slog.KindGroup:
		if attr.Key != "" {
			group += attr.Key + "."
		}
		for _, inner := range value.Group() {
			fields = appendAttr(fields, group, inner)
		}
	case attr.Key != "":
		fields = append(fields, field{group + attr.Key, value.String()})
	}
	return fields
}

// The terminal's codes for styles.
const (
	dim    = "2"
	red    = "31"
	yellow = "33"
)

func (h handler) paint(style, text string) string {
	if !h.color {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	fields := slices.Clip(h.attrs)
	record.Attrs(func(attr slog.Attr) bool { fields = appendAttr(fields, h.group, attr); return true })

	const indent = "    "
	line, pairs, stack := h.prefix(record)+Indented(record.Message, indent), "", ""
	for _, f := range fields {
		switch f.key {
		case "stack":
			stack = indent + Indented(strings.ReplaceAll(f.value, "\t", indent), indent) + "\n"
		case "cause": // it is the rest of the sentence
			line += ": " + Indented(f.value, indent)
		default:
			pairs += " " + quoted(f.key) + "=" + quoted(f.value)
		}
	}
	if pairs != "" {
		line += " " + h.paint(dim, pairs)
	}
	_, err := h.screen.Write([]byte(line + "\n" + stack))
	return err
}

func (h handler) prefix(record slog.Record) string {
	level := record.Level.String() + " "
	switch {
	case !h.screen.Terminal():
		return record.Time.Format(time.DateTime) + " " + level
	case record.Level >= slog.LevelError:
		level = h.paint(red, level)
	case record.Level >= slog.LevelWarn:
		level = h.paint(yellow, level)
	case record.Level >= slog.LevelInfo:
		level = ""
	}
	return h.paint(dim, record.Time.Format(time.TimeOnly)) + " " + level
}

func quoted(text string) string {
	if text == "" || strings.ContainsAny(text, ` ="`) || Printable(text) != text {
		return strconv.Quote(text)
	}
	return text
}
