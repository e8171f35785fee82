package structs

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/row"
)

type audit struct {
	CreatedBy string
	Name      string
}

type Extra struct{ Note string }

type cents int

func (c *cents) Value() (driver.Value, error) {
	if *c < 0 {
		return nil, errors.New("negative")
	}
	return float64(*c) / 100, nil
}

type everything struct {
	audit
	*Extra
	CustomerID int32
	Name       string `db:"name,omitempty"`
	Skipped    func() `db:"-"`
	URLs       []string
	HTTPCode   *uint8
	Maybe      sql.Null[float32]
	At         sql.NullTime
	Price      cents
	Blob       []byte
	Raw        json.RawMessage
	Addr       netip.Addr
	Any        any
}

func encode[T any](t *testing.T, item T, columns ...row.Column) (string, error) {
	fields, err := Of[T]("db")
	require.NoError(t, err)
	if columns == nil {
		columns = fields.Columns()
	}
	line, err := NewEncoder[T](fields, columns).Append(nil, &item)
	return strings.ReplaceAll(string(line), "\t", "|"), err
}

func TestFieldsAndValues(t *testing.T) {
	fields, err := Of[*everything]("db")
	require.NoError(t, err)
	var described []string
	for _, field := range fields {
		described = append(described, field.Name+":"+string(field.Kind))
	}
	assert.Equal(t, "created_by:text note:text customer_id:integer name:text urls:json http_code:integer maybe:float "+
		"at:timestamptz price:float blob:bytes raw:json addr:text any:text", strings.Join(described, " "))

	line, err := encode(t, everything{})
	require.NoError(t, err)
	assert.Equal(t, `|\N|0||\N|\N|\N|\N|0|\N|\N||\N`, line)

	line, err = encode(t, &everything{
		audit: audit{"me", "hidden"}, Extra: &Extra{"a\tb"}, CustomerID: -1, Name: `\N`, URLs: []string{"x"}, HTTPCode: new(uint8(200)),
		Maybe: sql.Null[float32]{V: 0.1, Valid: true}, Price: 150, Blob: []byte{1, 255}, Raw: json.RawMessage(`[1]`),
		At:   sql.NullTime{Time: time.Date(2026, 1, 31, 23, 59, 0, 5e8, time.FixedZone("", 3600)), Valid: true},
		Addr: netip.MustParseAddr("::1"), Any: true,
	})
	require.NoError(t, err)
	assert.Equal(t, `me|a\tb|-1|\\N|["x"]|200|0.1|2026-01-31 23:59:00.5+01:00|1.5|\\x01ff|[1]|::1|true`, line)

	_, err = encode(t, everything{Price: -1})
	assert.EqualError(t, err, `column "price": negative`)
	_, err = encode[*everything](t, nil)
	assert.ErrorIs(t, err, errNilItem)
}

func TestValuesSuitTheirColumns(t *testing.T) {
	type item struct {
		Doc  []byte
		Tags []string
		Wait time.Duration
		On   bool
	}
	line, err := encode(t, item{[]byte("{}"), []string{"a", "b"}, time.Second, true},
		row.Column{Kind: row.JSON}, row.Column{Type: "text[]"}, row.Column{Type: "interval"}, row.Column{Kind: row.Integer})
	require.NoError(t, err)
	assert.Equal(t, `{}|{"a","b"}|1000000 microseconds|1`, line)
}

func errorOf[T any]() error {
	_, err := Of[T]("db")
	return err
}

func TestTypesThatWouldLoseData(t *testing.T) {
	type twice struct {
		A int `db:"x"`
		X int
	}
	type Loop struct {
		*Loop
		A int
	}
	assert.ErrorContains(t, errorOf[int](), "not a struct")
	assert.ErrorContains(t, errorOf[time.Time](), "not a struct")
	assert.ErrorContains(t, errorOf[struct{ C chan int }](), "field C")
	assert.ErrorContains(t, errorOf[struct{ R strings.Reader }](), "field R")
	assert.ErrorContains(t, errorOf[twice](), `A and X are both column "x"`)
	_, err := encode(t, struct{ F map[string]func() }{map[string]func(){"a": nil}})
	assert.ErrorContains(t, err, `column "f"`)
	assert.ErrorContains(t, errorOf[Loop](), "embeds itself")
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	type plain struct {
		ID    int64
		Name  *string
		At    time.Time
		Score sql.NullFloat64
		Blob  []byte
	}
	fields, err := Of[plain]("db")
	require.NoError(t, err)
	encoder, buffer := NewEncoder[plain](fields, fields.Columns()), make([]byte, 0, 256)
	item := &plain{1, new("a"), time.Now(), sql.NullFloat64{Float64: 1.5, Valid: true}, []byte{1}}
	assert.Zero(t, testing.AllocsPerRun(100, func() { _, err = encoder.Append(buffer, item) }))
	assert.NoError(t, err)
}

func BenchmarkEncode(b *testing.B) {
	type customer struct {
		Index                                  int64
		ID, First, Last, Company, City, Mobile string
		Note                                   *string
		Joined                                 time.Time
	}
	fields, err := Of[customer]("db")
	require.NoError(b, err)
	encoder, buffer := NewEncoder[customer](fields, fields.Columns()), make([]byte, 0, 256)
	item := &customer{123456, "00000003a45cdc0", "Bafi", "Gorha", "Kalomi and Sons", "East Junkalo", "555.010.3456", new("none"), time.Unix(1619136000, 0).UTC()}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := encoder.Append(buffer, item); err != nil {
			b.Fatal(err)
		}
	}
}
