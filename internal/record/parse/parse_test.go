package parse

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/record/row"
)

func bare(text string) row.Field { return row.Field{Text: []byte(text), Form: row.Unquoted} }

func TestTimesSurviveEveryFormat(t *testing.T) {
	formats := map[string]Style{
		time.RFC3339Nano:                            {},
		"2006/1/2 15:04:05,999999999 -0700":         {},
		"Monday, January 2, 2006 3:04:05.999999 PM": {},
		"02-Jan-2006 15:04:05.000000":               {},
		"2.1.2006 15:04:05.999999":                  {Order: DayFirst},
		"1/2/2006 03:04:05.999999pm":                {Order: MonthFirst},
		"02012006150405.000000":                     {Layout: "%d%m%Y%H%M%S.%f"},
	}
	rapid.Check(t, func(t *rapid.T) {
		want := time.UnixMicro(rapid.Int64Range(-3e16, 25e16).Draw(t, "micros")).UTC()
		for layout, style := range formats {
			at := want
			if strings.Contains(layout, "07") {
				at = at.In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "offset")))
			}
			got, err := style.Append(nil, row.Instant, bare(at.Format(layout)))
			require.NoError(t, err)
			require.Equal(t, want.Format("2006-01-02 15:04:05.999999-07:00"), string(got))
		}
	})
}

func TestDecimalsSurviveEveryFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.StringMatching(`[1-9][0-9]{0,2}(_[0-9]{3}){0,9}`).Draw(t, "whole")
		fraction := rapid.StringMatching(`(\.[0-9]{1,30})?`).Draw(t, "fraction")
		marks := rapid.SampledFrom([][2]string{{".", ","}, {".", ""}, {".", "'"}, {",", "."}, {",", " "}, {",", "\u202f"}}).Draw(t, "marks")
		sign := rapid.SampledFrom([]string{"-%s", "(%s)", "%s-", "\u2212%s"}).Draw(t, "sign")
		text := fmt.Sprintf(sign, strings.NewReplacer(".", marks[0], "_", marks[1]).Replace(whole+fraction))

		got, err := Style{Mark: DecimalMark(marks[0])}.Append(nil, row.Decimal, bare(text))
		require.NoError(t, err)
		require.Equal(t, "-"+strings.ReplaceAll(whole, "_", "")+fraction, string(got))
	})
}

// FuzzValue checks that a result parses to itself, and agrees with the
// standard library wherever that can read the text.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{"-0.50e-3", "(1,234.5)", "1.234,5", "2024-02-29", "2024-01-02 03:04:05", "2024-01-31T10:00:00.5+01:00", "31 Jan 2024 1:05 pm", "13/1/2024", "Yes", "-$ 1,200.5", "0044-03-15 10:00+00:53:28 BC", "15000-01-01", "2024-10-27 02:30 Europe/Berlin", "-0"} {
		f.Add(seed, "")
	}
	f.Add("310124 01PM", "%d%m%y %I%p")
	f.Add("-1500000000.25", "%s")
	f.Fuzz(func(t *testing.T, text, format string) {
		style, _ := NewStyle(Settings{Decimal: ".", DateFormat: format, Currency: "$"})
		if at, ok := style.CanonicalTime([]byte(text)); ok {
			m, err := style.parseTime([]byte(text))
			require.NoError(t, err)
			require.Equal(t, m.time(), at)
		}
		for _, kind := range []row.Kind{row.Integer, row.Decimal, row.Float, row.Boolean, row.Date, row.Timestamp, row.Instant} {
			got, err := style.Append(nil, kind, bare(text))
			if err != nil {
				continue
			}
			again, err := Style{Mark: Point}.Append(nil, kind, bare(string(got)))
			require.NoError(t, err)
			if kind != row.Float {
				require.Equal(t, string(got), string(again))
			}
			if kind == row.Integer || kind == row.Decimal {
				value, _ := new(big.Rat).SetString(string(got))
				if want, ok := new(big.Rat).SetString(text); ok {
					require.Zero(t, want.Cmp(value), "%s gave %s", text, got)
				}
			}
			if want, err := time.Parse(time.RFC3339, text); err == nil && kind == row.Instant && style.Layout == "" {
				require.Equal(t, string(row.AppendTime(nil, kind, want.Round(time.Microsecond))), string(got))
			}
		}
	})
}

// FuzzStructuredValue checks that a result is read as itself.
func FuzzStructuredValue(f *testing.F) {
	for _, seed := range []string{`{"1,5",2.000}`, `[[1.5,null]]`, `(31.1.24,"2,5 h",5 €)`, `{[1.1.2024,)}`, "1,5 days 1:02:03,4", "10:00,5+01"} {
		f.Add(seed)
	}
	money := row.Structure{Kind: row.Money, Locale: row.MoneyLocale{Mark: "."}}
	structures := []row.Structure{
		money, {Kind: row.Interval}, {Kind: row.ZonedClock},
		{Kind: row.Array, Separator: ",", Parts: []row.Structure{{Kind: row.Decimal}}},
		{Kind: row.Multirange, Parts: []row.Structure{{Kind: row.Instant}}},
		{Kind: row.Composite, Parts: []row.Structure{{Kind: row.Date}, {Kind: row.Interval}, money}},
	}
	f.Fuzz(func(t *testing.T, text string) {
		for i := range structures {
			spec := Spec{row.Other, &structures[i], Style{Mark: Comma, Order: DayFirst, Currency: "€"}}
			once, err := spec.AppendValue(nil, bare(text))
			if err != nil || structures[i].Find(row.Interval, row.ZonedClock) != nil { // most of whose text is left to the database
				continue
			}
			spec.Style = Style{Mark: Point}
			twice, err := spec.AppendValue(nil, bare(string(row.Unescape(once))))
			require.NoError(t, err)
			require.Equal(t, string(once), string(twice))
		}
	})
}
