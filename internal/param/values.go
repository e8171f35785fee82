package param

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
)

// Values are checked parameters, in their canonical form.
type Values struct {
	specs []Spec
	text  map[string]string
}

// Bind checks given against specs and fills in the defaults.
func Bind(specs []Spec, given map[string]string) (Values, error) {
	v := Values{specs: specs, text: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := v.spec(name); !declared {
			return Values{}, errs.Usage(fmt.Errorf("there is no parameter %q; %s", name, listNames(specs)))
		}
	}
	for _, spec := range specs {
		text := given[spec.Name]
		if _, present := given[spec.Name]; !present || text == "" && spec.Required {
			if spec.Required {
				return Values{}, errs.Usage(spec.missing())
			}
			if text = spec.Default; text == "" {
				continue
			}
		}
		canonical, err := spec.Type.canonical(text)
		if err != nil {
			shown := strconv.Quote(text)
			if spec.Role == Secret {
				shown = "the value"
			}
			return Values{}, errs.Usage(fmt.Errorf("parameter %s: %s %w", spec.Name, shown, err))
		}
		v.text[spec.Name] = canonical
	}
	return v, nil
}

func (s Spec) missing() error {
	if s.Role == Secret {
		return fmt.Errorf("the secret parameter %s is required: set %s", s.Name, EnvName(s.Name))
	}
	return fmt.Errorf("parameter %s is required: add %s=%s", s.Name, s.Name, strings.ToUpper(s.Type.String()))
}

// EnvName is the environment variable that the command reads a secret from.
func EnvName(name string) string {
	return "TRANCHE_SECRET_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

func listNames(specs []Spec) string {
	if len(specs) == 0 {
		return "the job takes none"
	}
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return "the job takes " + strings.Join(names, ", ")
}

func (v Values) spec(name string) (Spec, bool) {
	i := slices.IndexFunc(v.specs, func(s Spec) bool { return s.Name == name })
	if i < 0 {
		return Spec{}, false
	}
	return v.specs[i], true
}

// Storable returns every value but the secrets.
func (v Values) Storable() map[string]string {
	return v.where(func(s Spec) bool { return s.Role != Secret })
}

// WithoutSecrets returns the values with none for the secret parameters.
func (v Values) WithoutSecrets() Values { return Values{v.specs, v.Storable()} }

// WithRole returns the values of the parameters that have the role.
func (v Values) WithRole(role Role) map[string]string {
	return v.where(func(s Spec) bool { return s.Role == role })
}

func (v Values) where(keep func(Spec) bool) map[string]string {
	kept := map[string]string{}
	for _, spec := range v.specs {
		if text, ok := v.text[spec.Name]; ok && keep(spec) {
			kept[spec.Name] = text
		}
	}
	return kept
}

// lookup panics at a mistake in the job's own code. The engine contains panics,
// and an error result would burden every correct call.
func (v Values) lookup(name string, types ...Type) string {
	spec, declared := v.spec(name)
	if !declared {
		panic(fmt.Sprintf("the job reads parameter %q, which is not in its Params", name))
	}
	if len(types) > 0 && !slices.Contains(types, spec.Type) {
		panic(fmt.Sprintf("the job reads parameter %q as %s, but declares it as %s", name, types[0], spec.Type))
	}
	return v.text[name]
}

// Has reports whether the parameter has a value.
func (v Values) Has(name string) bool {
	v.lookup(name)
	_, has := v.text[name]
	return has
}

// The text is canonical or empty, so the parsers below fail only where the zero
// value is the answer.

// String returns a String or Path parameter.
func (v Values) String(name string) string { return v.lookup(name, String, Path) }

// Int returns an Int parameter.
func (v Values) Int(name string) int64 {
	n, _ := strconv.ParseInt(v.lookup(name, Int), 10, 64)
	return n
}

// Float returns a Float parameter.
func (v Values) Float(name string) float64 {
	f, _ := strconv.ParseFloat(v.lookup(name, Float), 64)
	return f
}

// Bool returns a Bool parameter.
func (v Values) Bool(name string) bool { return v.lookup(name, Bool) == "true" }

// Time returns a Date or Time parameter.
func (v Values) Time(name string) time.Time {
	text, layout := v.lookup(name, Time, Date), localTimeLayout
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	at, _ := time.Parse(layout, text)
	return at
}

// CheckShaping fails if a Shaping parameter is not as it was stored.
func CheckShaping(now Values, stored map[string]string, except ...string) error {
	return checkSame(now, stored, func(s Spec) bool { return s.Role == Shaping && !slices.Contains(except, s.Name) })
}

// CheckIdentifying does the same for the Identifying parameters that are not paths,
// where no job key has done so.
func CheckIdentifying(now Values, stored map[string]string) error {
	return checkSame(now, stored, func(s Spec) bool { return s.Role == Identifying && s.Type != Path })
}

func checkSame(now Values, stored map[string]string, fixed func(Spec) bool) error {
	for _, spec := range now.specs {
		if !fixed(spec) {
			continue
		}
		was, had := stored[spec.Name]
		if !had && spec.Default != "" { // a later build may have added the parameter
			was, _ = spec.Type.canonical(spec.Default) // Validate has checked it
			had = true
		}
		is, has := now.text[spec.Name]
		if was, is := spec.show(was, had), spec.show(is, has); was != is {
			return fmt.Errorf("%s was %s when records were committed, and is now %s", spec.Name, was, is)
		}
	}
	return nil
}

func (s Spec) show(text string, set bool) string {
	switch {
	case s.Type == Bool:
		return strconv.FormatBool(text == "true")
	case set:
		return strconv.Quote(text)
	default:
		return "not set"
	}
}
