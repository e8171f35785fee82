package codec

import (
	"bytes"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/record/row"
)

func encode[T any](t require.TestingT, item T) ([]byte, error) {
	c, err := New[T]()
	require.NoError(t, err)
	var buffer bytes.Buffer
	err = c.Encode(&buffer, &item)
	return buffer.Bytes(), err
}

func convert[To, From any](t require.TestingT, item From) (To, error) {
	encoded, err := encode(t, item)
	require.NoError(t, err)
	c, err := New[To]()
	require.NoError(t, err)
	return c.Decode(encoded)
}

func send[T any](t require.TestingT, item T) T {
	arrived, err := convert[T](t, item)
	require.NoError(t, err)
	return arrived
}

func survives[T any](t *testing.T, name string, items ...T) {
	t.Run(name, func(t *testing.T) {
		for _, item := range items {
			assert.Equal(t, item, send(t, item))
		}
	})
}

type (
	blob  []byte
	Named struct{ Name string }
	inner struct{ Depth int }
	tree  struct {
		Value    int
		Children []tree
		Next     *tree
	}
	// colour's text has no word for most of its values.
	colour int
	// decimal hides its digits, as the usual libraries' do.
	decimal struct{ digits string }
)

func (colour) MarshalText() ([]byte, error)     { return []byte("other"), nil }
func (*colour) UnmarshalText([]byte) error      { return nil }
func (d decimal) MarshalText() ([]byte, error)  { return []byte(d.digits), nil }
func (d *decimal) UnmarshalText(b []byte) error { d.digits = string(b); return nil }

func TestItemsSurvive(t *testing.T) {
	type omitting struct {
		Bytes  []byte         `json:"bytes,omitempty"`
		List   []int          `json:"list,omitempty"`
		Map    map[string]int `json:"map,omitempty"`
		Struct *Named         `json:"struct,omitzero"`
	}
	type embedding struct {
		*Named
		inner
		Name string
	}
	type wrapped struct{ time.Time }
	survives(t, "pointer to the zero time", nil, new(time.Time))
	survives(t, "omitempty", omitting{}, omitting{[]byte{}, []int{}, map[string]int{}, &Named{}})
	survives(t, "embedded", embedding{}, embedding{Named: &Named{}}, embedding{&Named{"inner"}, inner{2}, "outer"})
	survives(t, "pointer to a nil slice", nil, new([]int), &[]int{})
	survives(t, "pointer to a nil pointer", nil, new(*int), new(new(0)))
	survives(t, "named bytes", nil, blob{}, blob{0, 255})
	survives(t, "raw JSON", nil, json.RawMessage(`{ "a": 1.0 }`))
	survives(t, "text", "", "\x00\xff\xfe")
	survives(t, "lossy text", colour(7))
	survives(t, "decimal", map[decimal]*decimal{{"1.10"}: {"0.000"}, {}: nil})
	survives(t, "nullable", sql.NullTime{}, sql.NullTime{Valid: true})
	survives(t, "wrapped time", wrapped{}, wrapped{time.Date(1880, 1, 1, 0, 0, 0, 0, time.FixedZone("LMT", -17762))})
	survives(t, "address", nil, net.ParseIP("192.0.2.1"))
	survives(t, "prefix", netip.Prefix{}, netip.MustParsePrefix("2001:db8::/32"))
	survives(t, "URL", url.URL{Scheme: "https", Host: "example.com", Path: "/a b"})
	survives(t, "recursion", tree{1, []tree{{Value: 2}}, &tree{Next: &tree{}}})
	survives[int64](t, "integers", math.MinInt64, -1, 23, 24, math.MaxInt64)
}

func TestTimesKeepTheirInstantAndClock(t *testing.T) {
	for _, at := range []time.Time{
		{}, time.Now(), time.Date(2026, 7, 1, 0, 0, 0, 0, time.FixedZone("CEST", 7200)), time.Unix(0, 0).In(time.FixedZone("", 0)),
		time.Date(1930, 1, 2, 3, 4, 5, 6, time.FixedZone("AMT", 1172)),
		time.Date(12026, 1, 1, 0, 0, 0, 0, time.UTC),
		time.Date(-4713, 1, 1, 0, 0, 0, 0, time.FixedZone("", -30*3600)),
	} {
		t.Run(at.Format("2006"), func(t *testing.T) {
			arrived := send(t, at)
			assert.True(t, at.Equal(arrived), arrived)
			assert.Equal(t, at.Round(0).String(), arrived.String())
		})
	}
}

func TestNumbersKeepEveryBit(t *testing.T) {
	type item struct {
		F float64 `json:"f,omitempty"`
	}
	for _, bits := range []uint64{1 << 63, 0x7ff8000000000001, 0xfff0000000000000, 1} {
		assert.Equal(t, bits, math.Float64bits(send(t, item{math.Float64frombits(bits)}).F))
	}
	for _, digits := range []string{"0", "-1", "-123456789012345678901234567890"} {
		n, _ := new(big.Int).SetString(digits, 10)
		assert.Equal(t, digits, send(t, n).String())
	}
	assert.Equal(t, "1/3", send(t, big.NewRat(1, 3)).String())
}

type everything struct {
	B      bool
	I      int16
	U      uint64
	F      float32
	S      *string
	Bytes  blob
	Array  [2]uint8
	Lists  [][]int
	Map    map[int8]*Named
	Nested **bool
}

func TestAnyItemSurvivesAsTheSameWellFormedCBOR(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item := rapid.Make[everything]().Draw(t, "item")
		require.Equal(t, item, send(t, item))
		first, _ := encode(t, item)
		second, _ := encode(t, item)
		require.Equal(t, first, second)
		require.NoError(t, cbor.Wellformed(first))

		c, _ := New[everything]()
		_, err := c.Decode(first[:rapid.IntRange(0, len(first)-1).Draw(t, "cut")])
		require.Error(t, err)
		first[rapid.IntRange(0, len(first)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "damage")
		require.NotPanics(t, func() { _, _ = c.Decode(first) })
	})
}

func refusal[T any]() error {
	_, err := New[T]()
	return err
}

func TestTypesThatWouldLoseDataAreRefused(t *testing.T) {
	type date time.Time
	type hidden struct {
		Password string `json:"-"`
	}
	type clashing struct {
		A int `cbor:"B"`
		B int
	}
	type promoted struct {
		time.Time
		Note string
	}
	for want, err := range map[string]error{
		"field Extra holds a interface {}":   refusal[struct{ Extra map[string]any }](),
		"field A.b is not exported":          refusal[struct{ A []struct{ b int } }](),
		"field Day.wall is not exported":     refusal[struct{ Day date }](),
		"field inner is not exported":        refusal[struct{ *inner }](),
		`field Password has the tag json:"-`: refusal[hidden](),
		"field B has the same name":          refusal[clashing](),
		"the item embeds time.Time":          refusal[promoted](),
		"field Sum holds a big.Float":        refusal[struct{ Sum *big.Float }](),
		"the item holds a complex128":        refusal[complex128](),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.NoError(t, refusal[struct {
		Cache func() `cbor:"-"`
	}]())
}

func TestAnItemThatContainsItselfIsRefused(t *testing.T) {
	loop := &tree{}
	loop.Next = loop
	_, err := encode(t, loop)
	require.ErrorContains(t, err, "contains itself")
}

func TestAnotherBuildDropsNothingInSilence(t *testing.T) {
	type wider struct {
		Age  int
		Name string
	}
	arrived, err := convert[wider](t, Named{"a"})
	require.NoError(t, err)
	assert.Equal(t, wider{Name: "a"}, arrived)
	_, err = convert[Named](t, wider{})
	assert.ErrorContains(t, err, "Age")
	_, err = convert[struct{ Name int }](t, Named{})
	assert.Error(t, err)
	_, err = convert[int8](t, 128)
	assert.Error(t, err)
	_, err = convert[uint](t, -1)
	assert.Error(t, err)
	_, err = convert[int64](t, uint64(1<<63))
	assert.Error(t, err)
	_, err = convert[[2]int](t, [3]int{})
	assert.Error(t, err)
}

func canonical[T any](t *testing.T, fields []string, item T) string {
	canonicalizer, err := NewCanonicalizer[T](fields)
	require.NoError(t, err)
	form, err := canonicalizer.Append(nil, &item)
	require.NoError(t, err)
	return hex.EncodeToString(form)
}

func TestDigestsOutliveNewFields(t *testing.T) {
	type old struct {
		ID    int
		At    time.Time
		Lines []*Named
		Tags  map[string]float64
	}
	type line struct{ Added, Name string }
	type grown struct {
		Tags  map[string]float64 `json:"labels"`
		Added bool
		Lines []*line
		ID    int32
		At    time.Time
	}
	fields, at, tags := Fields[old](), time.Unix(1, 2), map[string]float64{"b": 0, "a": 1}
	assert.Equal(t, []string{"At", "ID", "Lines", "Lines.Name", "Tags"}, fields)

	const stored = "0204" + "05" + "02" + "010178" + "00" + "02" + "01613ff0000000000000" + "01620000000000000000"
	assert.Equal(t, stored, canonical(t, fields, old{-3, at, []*Named{{"x"}, nil}, tags}))
	assert.Equal(t, stored, canonical(t, fields, grown{tags, true, []*line{{"new", "x"}, nil}, -3, at.In(time.FixedZone("", 3600))}))

	_, err := NewCanonicalizer[old](Fields[grown]())
	require.ErrorContains(t, err, "no longer has the field Added")
	assert.NotEqual(t, canonical(t, nil, colour(1)), canonical(t, nil, colour(2)))
	assert.NotEqual(t, canonical(t, nil, []string{"a", "b"}), canonical(t, nil, []string{"ab", ""}))
}

func TestALineHasTheFormsOfAnyBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := blob(rapid.OneOf(rapid.Just[[]byte](nil), rapid.SliceOfN(rapid.Byte(), 0, 300)).Draw(t, "bytes"))
		line := row.Line(plain)
		want, _ := encode(t, plain)
		got, _ := encode(t, line)
		require.Equal(t, want, got)
		require.Equal(t, line, send(t, line))

		ofPlain, _ := NewCanonicalizer[blob](nil)
		ofLine, _ := NewCanonicalizer[row.Line](nil)
		want, _ = ofPlain.Append(nil, &plain)
		got, _ = ofLine.Append(nil, &line)
		require.Equal(t, want, got)
	})
}
