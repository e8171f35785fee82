package param

import (
	"crypto/md5" //nolint:gosec // Spring Batch's job key, not a secret
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The parameters that Tranche adds to a job's own.
const (
	// RunNumber counts the instances that share all other parameters, like
	// Spring Batch's RunIdIncrementer. The first has none.
	RunNumber = "run.id"
	// RunID is a scheduler's name for the instance.
	RunID = "run.name"
)

// Entry is a row of batch_job_execution_params.
type Entry struct {
	Name, JavaType, Value string
	Identifying           bool
}

// Entries returns the values that may be stored, as Spring Batch writes them.
// A runID takes the place of the paths in identifying the instance.
func (v Values) Entries(runID string) []Entry {
	var entries []Entry
	storable := v.Storable()
	for _, name := range slices.Sorted(maps.Keys(storable)) {
		spec, _ := v.spec(name)
		class, value := spec.Type.java(storable[name])
		replaced := spec.Type == Path && runID != ""
		entries = append(entries, Entry{name, class, value, spec.Role == Identifying && !replaced})
	}
	if runID != "" {
		entries = append(entries, Entry{RunID, "java.lang.String", runID, true})
	}
	return entries
}

// WithRunNumber returns entries with the run number added, unless it is 0.
func WithRunNumber(entries []Entry, run int64) []Entry {
	if run == 0 {
		return entries
	}
	return append(slices.Clone(entries), Entry{RunNumber, "java.lang.Long", strconv.FormatInt(run, 10), true})
}

// JobKey is Spring Batch 5's hash of the identifying parameters, and the one
// that Tranche stores.
func JobKey(entries []Entry) string {
	return hashIdentifying(entries, "%s={value=%s, type=class %s, identifying=true};")
}

// Spring6JobKey is Spring Batch 6's hash of the identifying parameters.
func Spring6JobKey(entries []Entry) string {
	return hashIdentifying(entries, "JobParameter{name='%s', value=%s, type=class %s, identifying=true}")
}

// hashIdentifying writes each parameter's name, value and class in the format.
func hashIdentifying(entries []Entry, format string) string {
	var text []byte
	byName := func(a, b Entry) int { return strings.Compare(a.Name, b.Name) }
	for _, e := range slices.SortedFunc(slices.Values(entries), byName) {
		if e.Identifying {
			text = fmt.Appendf(text, format, e.Name, e.Value, e.JavaType)
		}
	}
	sum := md5.Sum(text) //nolint:gosec // see the import
	return hex.EncodeToString(sum[:])
}

// EarlierKeys returns the job keys that the same command had in any build that
// lacked some of the identifying parameters which are at their defaults, each
// with the names of those.
func (v Values) EarlierKeys(runID string) map[string][]string {
	const maxKeys = 1024 // every choice among ten parameters; of more, the smallest choices
	entries := v.Entries(runID)
	var defaulted []string
	for _, e := range entries {
		if e.Identifying && v.atDefault(e.Name) {
			defaulted = append(defaulted, e.Name)
		}
	}
	keys := map[string][]string{}
	for queue := [][]string{nil}; len(queue) > 0 && len(keys) < maxKeys; queue = queue[1:] {
		for _, name := range defaulted {
			if fewer := queue[0]; len(fewer) == 0 || name > fewer[len(fewer)-1] {
				lacked := append(slices.Clone(fewer), name)
				keys[JobKey(slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return slices.Contains(lacked, e.Name) }))] = lacked
				queue = append(queue, lacked)
			}
		}
	}
	return keys
}

func (v Values) atDefault(name string) bool {
	spec, _ := v.spec(name)
	text, _ := spec.Type.canonical(spec.Default) // Validate has checked it
	return spec.Default != "" && v.text[name] == text
}

// java returns the class of a canonical value, and what its toString gives.
func (t Type) java(text string) (class, value string) {
	switch t {
	case Int:
		return "java.lang.Long", text
	case Float:
		return "java.lang.Double", javaDouble(text)
	case Bool:
		return "java.lang.Boolean", text
	case Date:
		return "java.time.LocalDate", text
	case Time:
		return "java.time.LocalDateTime", javaDateTime(text)
	default:
		return "java.lang.String", text
	}
}

func javaDouble(text string) string {
	f, _ := strconv.ParseFloat(text, 64) // canonical
	withPoint := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	if size := max(f, -f); size == 0 || size >= 1e-3 && size < 1e7 {
		return withPoint(strconv.FormatFloat(f, 'f', -1, 64))
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, 64), "E")
	power, _ := strconv.Atoi(exponent)
	return withPoint(mantissa) + "E" + strconv.Itoa(power)
}

// javaDateTime leaves out zero seconds, and writes fractions in threes.
func javaDateTime(text string) string {
	_, fraction, hasFraction := strings.Cut(text, ".")
	if !hasFraction {
		return strings.TrimSuffix(text, ":00")
	}
	return text + strings.Repeat("0", (3-len(fraction)%3)%3)
}
