package report_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/admin/report"
)

// fieldsOf returns the JSON names of a struct's fields, and files those of the
// structs within it under theirs.
func fieldsOf(t reflect.Type, within map[string]string) string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous || !field.IsExported() {
			continue
		}
		names = append(names, field.Tag.Get("json"))
		inner := field.Type
		for inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[time.Time]() {
			within[field.Tag.Get("json")] = fieldsOf(inner, within)
		}
	}
	return strings.Join(names, " ")
}

// Scripts read these from status, list and workers, and some come from structs of
// other packages. A name may be added, but never changed or removed.
func TestJSONFieldNames(t *testing.T) {
	const summary = "job instance execution status read written filtered rejected error state restartable waiting started ended seconds manager params run_id"
	within := map[string]string{}
	assert.Equal(t, summary+" target counts_behind steps checkpoints attempts workers samples next", fieldsOf(reflect.TypeFor[report.Report](), within))
	assert.Equal(t, map[string]string{
		"steps":       "name execution status error read written filtered rejected commits rollbacks progress",
		"progress":    "name committed watermark total in_flight chunks first_chunk waiting,omitempty resent ignored_replies",
		"checkpoints": "step id kind status watermark duration_ms ended",
		"attempts":    summary,
		"workers":     "worker started jobs concurrency holding",
		"holding":     "job step_id execution chunk seconds",
		"samples":     "seconds records",
		"next":        "action command why",
	}, within)
}
