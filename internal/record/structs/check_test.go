package structs

import (
	"database/sql"
	"database/sql/driver"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/row"
)

type moment struct{ at time.Time }

func (m moment) Value() (driver.Value, error) { return m.at, nil }

func into[T any](t *testing.T, column row.Column, value T) string {
	line, err := encode(t, struct{ V T }{value}, column)
	if err != nil {
		require.NotContains(t, err.Error(), "--")
		return err.Error()
	}
	return line
}

func TestAProgramsTextIsCheckedAsAFilesIs(t *testing.T) {
	date, instant, number := row.Column{Kind: row.Date}, row.Column{Kind: row.Instant}, row.Column{Kind: row.Decimal}
	euros := row.Column{Kind: row.Other, Structure: &row.Structure{Kind: row.Money, Locale: row.MoneyLocale{Mark: ",", Symbol: "€"}}}
	dates := row.Column{Kind: row.Other, Type: "date[]", Structure: &row.Structure{Kind: row.Array, Separator: ",", Parts: []row.Structure{{Kind: row.Date}}}}
	noon := time.Date(2022, 5, 1, 12, 0, 0, 0, time.UTC)

	assert.Equal(t, "2022-06-30", into(t, date, "30/06/2022"))
	assert.Equal(t, "1.125", into(t, number, "1.125"))
	assert.Equal(t, `\N`, into(t, number, sql.NullString{}))
	assert.Equal(t, "7,25", into(t, euros, 7.25))
	assert.Equal(t, "1,125", into(t, euros, "1.125"))
	assert.Equal(t, "1125", into(t, euros, "1.125 €"))
	assert.Equal(t, `{"2022-06-30"}`, into(t, dates, []string{"30.06.2022"}))

	assert.Contains(t, into(t, date, "05/06/2022"), `"05/06/2022" could be misread`)
	assert.Contains(t, into(t, date, new("05/06/2022")), "could be misread")
	assert.Contains(t, into(t, dates, []string{"05/06/2022"}), "could be misread")
	assert.Contains(t, into(t, euros, "1,125"), "could be misread")
	assert.Contains(t, into(t, date, "2022-05-01 12:00"), "has a time of day")

	assert.Contains(t, into(t, row.Column{Kind: row.Other, Structure: &row.Structure{Kind: row.Clock}}, "10:00+02"), "has a time zone")

	assert.Equal(t, "Wed, 31 Jan 2024 10:00:00 EST", into(t, instant, "Wed, 31 Jan 2024 10:00:00 EST"))
	assert.Equal(t, "today", into(t, date, "today"))
	assert.Equal(t, "2022-05-01 12:00 CEST", into(t, instant, "2022-05-01 12:00 CEST"))
	assert.Equal(t, "2022-05-01", into(t, date, noon))
	assert.Equal(t, "2022-05-01 12:00:00+00:00", into(t, date, moment{noon}))
}
