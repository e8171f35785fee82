package postgres

import (
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/lib/pq"
)

// charset lets Tranche's own tables hold any text in a PostgreSQL database whose
// encoding is not UTF8. A character that the encoding lacks is stored as
// <U+20AC>, and restored when it is read. JSON's \u20ac would not do: the views
// cast to jsonb, which refuses it there.
type charset struct {
	// countsBytes is true of SQL_ASCII, where varchar(n) holds n bytes.
	countsBytes bool
	// storable caches the server's answer for each rune.
	storable sync.Map
}

func newCharset(encoding string) *charset {
	if encoding == "UTF8" {
		return nil
	}
	return &charset{countsBytes: encoding == "SQL_ASCII"}
}

// springText is the length of the message, context and parameter columns in
// Spring Batch's tables. Their texts are cut to it, and again after escaping.
const springText = 2500

var escapedRune = regexp.MustCompile(`<U\+([0-9A-F]{4,6})>`)

// escapeMark is a last argument that tells the connection to escape a statement's
// text. The connection gets every argument and column as a plain string, whatever
// its Go type.
type escapeMark struct{ *charset }

func (b *backend) EscapeText(args []any) []any {
	if b.charset == nil {
		return args
	}
	return append(slices.Clip(args), escapeMark{b.charset})
}

// cutMark returns a nil charset unless args end with an escapeMark.
func cutMark(args []driver.NamedValue) (*charset, []driver.NamedValue) {
	if last := len(args) - 1; last >= 0 {
		if mark, ok := args[last].Value.(escapeMark); ok {
			return mark.charset, args[:last]
		}
	}
	return nil, args
}

var springTable = regexp.MustCompile(`\bbatch_(job|step)_`)

func (c *charset) escapeArgs(ctx context.Context, conn driverConn, query string, args []driver.NamedValue) error {
	for i, arg := range args {
		text, isText := arg.Value.(string)
		if !isText || !utf8.ValidString(text) {
			continue
		}
		escaped, err := c.escape(ctx, conn, text)
		if err != nil {
			return err
		}
		if len(escaped) > springText && utf8.RuneCountInString(text) <= springText && springTable.MatchString(query) {
			escaped = c.clip(escaped)
		}
		args[i].Value = escaped
	}
	return nil
}

func (c *charset) escape(ctx context.Context, conn driverConn, text string) (string, error) {
	// Text that looks like an escape must be read back as it is.
	text = escapedRune.ReplaceAllString(text, "<U+003C>U+${1}>")
	var escaped strings.Builder
	for _, r := range text {
		storable, err := c.canStore(ctx, conn, r)
		if err != nil {
			return "", err
		}
		if storable {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "<U+%04X>", r)
		}
	}
	return escaped.String(), nil
}

// canStore asks the server, since only it knows its encoding exactly. Escaping
// too much would hide rows that were stored without escapes.
func (c *charset) canStore(ctx context.Context, conn driverConn, r rune) (bool, error) {
	if r < utf8.RuneSelf || c.countsBytes {
		return true, nil
	}
	if known, ok := c.storable.Load(r); ok {
		return known.(bool), nil //nolint:forcetypeassert // it holds nothing else
	}
	if _, err := conn.ExecContext(ctx, `SAVEPOINT tranche_charset`, nil); err != nil {
		return false, err
	}
	_, err := conn.ExecContext(ctx, `SELECT `+pq.QuoteLiteral(string(r)), nil)
	const untranslatableCharacter = "22P05"
	if refusal, ok := serverError(err); err != nil && (!ok || refusal.Code != untranslatableCharacter) {
		return false, err
	}
	storable := err == nil
	c.storable.Store(r, storable)
	_, err = conn.ExecContext(ctx, `ROLLBACK TO tranche_charset; RELEASE tranche_charset`, nil)
	return storable, err
}

// clip cuts escaped text to springText, between characters.
func (c *charset) clip(escaped string) string {
	const ellipsis = "..."
	runes := []rune(escaped)
	switch {
	case c.countsBytes:
		escaped = strings.ToValidUTF8(escaped[:springText-len(ellipsis)], "")
	case len(runes) > springText:
		escaped = string(runes[:springText-len(ellipsis)])
	default:
		return escaped
	}
	return cutEscape.ReplaceAllString(escaped, "") + ellipsis
}

var cutEscape = regexp.MustCompile(`<(U(\+[0-9A-F]*)?)?$`)

type unescapingRows struct{ driver.Rows }

func (r unescapingRows) Next(columns []driver.Value) error {
	if err := r.Rows.Next(columns); err != nil {
		return err
	}
	for i, column := range columns {
		if text, isText := column.(string); isText {
			columns[i] = escapedRune.ReplaceAllStringFunc(text, unescape)
		}
	}
	return nil
}

func unescape(escape string) string {
	code, _ := strconv.ParseInt(escape[len("<U+"):len(escape)-1], 16, 32) // it matched escapedRune
	return string(rune(code))
}
