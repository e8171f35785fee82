package param_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
)

type given = map[string]string

func bind(t *testing.T, specs []param.Spec, text given) param.Values {
	t.Helper()
	values, err := param.Bind(specs, text)
	require.NoError(t, err)
	return values
}

func TestJobKeysAreSpringBatchs(t *testing.T) {
	file := bind(t, []param.Spec{{Name: "input.file"}}, given{"input.file": "/data/in.csv"}).Entries("")
	for want, entries := range map[string][]param.Entry{
		"d41d8cd98f00b204e9800998ecf8427e": param.WithRunNumber(nil, 0),
		"947cce338b790a4bb6cf8425e98bcf94": param.WithRunNumber(nil, 1),
		"5bb7104a32fa560765cd6496f41f548c": {{Name: "run.id", JavaType: "java.lang.String", Value: "1", Identifying: true}},
		"97c4b176f816f614edc3281c9c4bc867": param.WithRunNumber(file, 1),
	} {
		assert.Equal(t, want, param.JobKey(entries))
	}
	assert.Equal(t, "97c4b176f816f614edc3281c9c4bc867", param.JobKey(append(param.WithRunNumber(nil, 1), file...)), "in any order")
}

func TestWhatIdentifiesAnInstance(t *testing.T) {
	specs := []param.Spec{
		{Name: "file", Type: param.Path},
		{Name: "day", Type: param.Int, Default: "1"},
		{Name: "format", Role: param.Shaping},
		{Name: "threads", Role: param.Tuning},
		{Name: "token", Role: param.Secret},
	}
	key := func(runID string, text given) string { return param.JobKey(bind(t, specs, text).Entries(runID)) }
	base := key("", given{"file": "a.csv"})

	assert.Equal(t, base, key("", given{"file": "x/../a.csv", "day": "+01", "format": "f", "threads": "9", "token": "t"}))
	assert.NotEqual(t, base, key("", given{"file": "b.csv"}))
	assert.NotEqual(t, base, key("", given{"file": "a.csv", "day": "2"}))

	assert.Equal(t, key("night", given{"file": "a.csv"}), key("night", given{"file": "b.csv"}), "a run id replaces the paths")
	assert.NotEqual(t, key("night", given{}), key("noon", given{}))
	assert.NotEqual(t, key("night", given{}), key("night", given{"day": "2"}))
}

func TestValuesAreStoredAsJavaWritesThem(t *testing.T) {
	for kind, c := range map[param.Type]struct {
		class  string
		values given
	}{
		param.String: {"java.lang.String", given{" é ": " é ", "": ""}},
		param.Int:    {"java.lang.Long", given{"007": "7", "-9223372036854775808": "-9223372036854775808"}},
		param.Bool:   {"java.lang.Boolean", given{"TRUE": "true", "0": "false"}},
		param.Date:   {"java.time.LocalDate", given{"2024-02-29": "2024-02-29"}},
		param.Float: {"java.lang.Double", given{
			"0": "0.0", "1": "1.0", "-2.50": "-2.5", "0.001": "0.001", "0.00099": "9.9E-4",
			"9999999": "9999999.0", "1e7": "1.0E7", "-1.25e100": "-1.25E100",
		}},
		param.Time: {"java.time.LocalDateTime", given{
			"2026-01-31T10:00":          "2026-01-31T10:00",
			"2026-01-31 10:00:00":       "2026-01-31T10:00",
			"2026-01-31T10:00:30":       "2026-01-31T10:00:30",
			"2026-01-31T10:00:00.5":     "2026-01-31T10:00:00.500",
			"2026-01-31T10:00:00.1234":  "2026-01-31T10:00:00.123400",
			"2026-02-01T00:30:00+01:00": "2026-01-31T23:30",
		}},
	} {
		specs := []param.Spec{{Name: "p", Type: kind}}
		for text, want := range c.values {
			values := bind(t, specs, given{"p": text})
			assert.Equal(t, []param.Entry{{Name: "p", JavaType: c.class, Value: want, Identifying: true}}, values.Entries(""))
			// A restart binds what was stored, in either form.
			assert.Equal(t, values, bind(t, specs, given{"p": want}))
			assert.Equal(t, values, bind(t, specs, values.Storable()))
		}
	}
}

func TestPathsBecomeAbsolute(t *testing.T) {
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	require.NoError(t, err)
	values := bind(t, []param.Spec{{Name: "p", Type: param.Path}}, given{"p": "./a.csv\n-\nfake:10\n*.csv\n./fake:1"})
	assert.Equal(t,
		[]string{filepath.Join(here, "a.csv"), "-", "fake:10", filepath.Join(here, "*.csv"), filepath.Join(here, "fake:1")},
		strings.Split(values.String("p"), "\n"))
}

func TestBindRefuses(t *testing.T) {
	for _, c := range []struct {
		spec param.Spec
		text given
		want string
	}{
		{param.Spec{Name: "file"}, given{"flie": "x"}, `there is no parameter "flie"; the job takes file`},
		{param.Spec{Name: "p", Type: param.Date, Required: true}, nil, "parameter p is required: add p=DATE"},
		{param.Spec{Name: "p", Required: true}, given{"p": ""}, "parameter p is required"},
		{param.Spec{Name: "api.key-2", Required: true, Role: param.Secret}, nil, "set TRANCHE_SECRET_API_KEY_2"},
		{param.Spec{Name: "p", Type: param.Int, Role: param.Secret}, given{"p": "hunter2"}, "parameter p: the value is not an integer"},
		{param.Spec{Name: "p", Type: param.Int, Default: "1"}, given{"p": ""}, `"" is not an integer`},
		{param.Spec{Name: "p", Type: param.Int}, given{"p": "9223372036854775808"}, "is not an integer"},
		{param.Spec{Name: "p", Type: param.Float}, given{"p": "NaN"}, "is not a number"},
		{param.Spec{Name: "p", Type: param.Float}, given{"p": "1,5"}, "is not a number"},
		{param.Spec{Name: "p", Type: param.Bool}, given{"p": "maybe"}, "is not true or false"},
		{param.Spec{Name: "p", Type: param.Date}, given{"p": "2026-02-30"}, "is not a date"},
		{param.Spec{Name: "p", Type: param.Time}, given{"p": "2026-01-31"}, "is not a time"},
		{param.Spec{Name: "p"}, given{"p": "a\x00b"}, "is not valid text"},
		{param.Spec{Name: "p"}, given{"p": "\xff"}, "is not valid text"},
	} {
		_, err := param.Bind([]param.Spec{c.spec}, c.text)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorIs(t, err, errs.ErrUsage)
	}
}

func TestSecretsAreReadableButNeverStored(t *testing.T) {
	values := bind(t, []param.Spec{{Name: "token", Role: param.Secret}, {Name: "f", Role: param.Shaping}}, given{"token": "hunter2", "f": "x"})
	assert.Equal(t, "hunter2", values.String("token"))
	assert.Equal(t, given{"f": "x"}, values.Storable())
	assert.Equal(t, given{"f": "x"}, values.WithRole(param.Shaping))
	assert.Equal(t, []param.Entry{{Name: "f", JavaType: "java.lang.String", Value: "x"}}, values.Entries(""))
}

func TestGetters(t *testing.T) {
	specs := []param.Spec{
		{Name: "s"}, {Name: "i", Type: param.Int}, {Name: "f", Type: param.Float},
		{Name: "b", Type: param.Bool}, {Name: "d", Type: param.Date}, {Name: "t", Type: param.Time},
	}
	read := func(v param.Values) []any {
		return []any{v.Has("s"), v.String("s"), v.Int("i"), v.Float("f"), v.Bool("b"), v.Time("d"), v.Time("t")}
	}
	values := bind(t, specs, given{"s": "x", "i": "-3", "f": "2.5", "b": "1", "d": "2026-01-31", "t": "2026-01-31T01:00:00.5+01:00"})
	day := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, []any{true, "x", int64(-3), 2.5, true, day, day.Add(time.Second / 2)}, read(values))
	assert.Equal(t, []any{false, "", int64(0), 0.0, false, time.Time{}, time.Time{}}, read(bind(t, specs, nil)))

	assert.PanicsWithValue(t, `the job reads parameter "z", which is not in its Params`, func() { values.Has("z") })
	assert.PanicsWithValue(t, `the job reads parameter "s" as integer, but declares it as string`, func() { values.Int("s") })
}

func TestValidate(t *testing.T) {
	require.NoError(t, param.Validate([]param.Spec{{Name: "input.file", Required: true}, {Name: "n_1-x", Type: param.Int, Default: "5"}}))
	for _, c := range []struct {
		specs []param.Spec
		want  string
	}{
		{[]param.Spec{{}}, "its Name"},
		{[]param.Spec{{Name: "a=b"}}, "its Name"},
		{[]param.Spec{{Name: "-a"}}, "its Name"},
		{[]param.Spec{{Name: strings.Repeat("a", 101)}}, "its Name"},
		{[]param.Spec{{Name: param.RunNumber}}, "is taken"},
		{[]param.Spec{{Name: param.RunID}}, "is taken"},
		{[]param.Spec{{Name: "a"}, {Name: "a"}}, "declared twice"},
		{[]param.Spec{{Name: "a", Type: 99}}, "unknown"},
		{[]param.Spec{{Name: "a", Role: -1}}, "unknown"},
		{[]param.Spec{{Name: "a", Required: true, Default: "x"}}, "Required and have a Default"},
		{[]param.Spec{{Name: "a", Type: param.Int, Default: "x"}}, `parameter "a": its Default is not an integer`},
	} {
		assert.ErrorContains(t, param.Validate(c.specs), c.want)
	}
}
