// Package fake is the location of generated rows, for trials and benchmarks. A row
// depends only on its id and the seed, so every run and every release gives the
// same ones.
package fake

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
)

const prefix = "fake:"

// Generator is the [driver.Location] of fake:ROWS and fake:ROWS:SEED.
type Generator struct{}

// Claims implements [driver.Location].
func (Generator) Claims(pattern string) bool { return strings.HasPrefix(pattern, prefix) }

// List implements [driver.Location].
func (Generator) List(_ context.Context, pattern string) ([]driver.Object, error) {
	rows, seed, seeded := strings.Cut(strings.TrimPrefix(pattern, prefix), ":")
	var spec Spec
	var err error
	if spec.Rows, err = strconv.ParseInt(rows, 10, 64); err == nil && seeded {
		spec.Seed, err = strconv.ParseUint(seed, 10, 64)
	}
	if err != nil || spec.Rows < 0 {
		return nil, errs.Usage(fmt.Errorf("%q is not like fake:1000, or fake:1000:7 with a seed", pattern))
	}
	return []driver.Object{object{pattern, spec}}, nil
}

type object struct {
	name string
	spec Spec
}

// Info gives the size in rows.
func (o object) Info() driver.Info {
	return driver.Info{Name: o.name, Label: o.name, Base: "fake", Size: o.spec.Rows, Generated: true}
}

func (o object) Open(context.Context) (driver.Reader, error) { return &csvReader{Spec: o.spec}, nil }

// Fingerprint goes by the name, which decides the content.
func (o object) Fingerprint(_ context.Context, w io.Writer) (string, error) {
	_, err := fmt.Fprintf(w, "%q", o.name)
	return o.name, err
}

func (object) Verify(context.Context) error { return nil }

// ForLookAhead is short, as the rows are all alike.
func (object) ForLookAhead() driver.Object { return object{prefix + "100", Spec{Rows: 100}} }
