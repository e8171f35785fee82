// Package location finds input and reads its bytes, wherever they are.
//
// [List] turns the patterns that a user gives into objects. [Object.Open] returns
// an object's content with any compression undone, which package textfile can
// turn into records of text. [Fingerprint] identifies objects by their content.
//
// To add a location, implement [driver.Location] in a package below this one,
// add it to the list in location.go, and give it a fixture in conformance_test.go.
package location

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/fake"
	"github.com/tranche/tranche/internal/location/local"
	"github.com/tranche/tranche/internal/location/pipe"
	"github.com/tranche/tranche/internal/urlname"
)

// locations are asked in order. The last claims every pattern.
var locations = []driver.Location{
	pipe.Stdin{},
	fake.Generator{},
	unlinked{},
	local.Files{},
}

// Register adds the location of an extension. It may be called only from an init function.
func Register(l driver.Location) { locations = slices.Insert(locations, 0, l) }

func locationOf(pattern string) driver.Location {
	return locations[slices.IndexFunc(locations, func(l driver.Location) bool { return l.Claims(pattern) })]
}

// List returns the objects that the patterns match, in order. The patterns are
// one on each line.
func List(ctx context.Context, patterns string) ([]Object, error) {
	var objects []Object
	seen := map[string]bool{}
	for pattern := range strings.SplitSeq(patterns, "\n") {
		if pattern == "" {
			continue
		}
		matches, err := listUnpacked(ctx, pattern, locationOf(pattern).List, true)
		if err != nil {
			return nil, err
		}
		for _, object := range matches {
			key := object.Name
			if !urlname.IsURL(key) { // a//b and a/b are two keys
				key = filepath.Clean(key)
			}
			if seen[key] {
				return nil, errs.Usage(fmt.Errorf("%s is named twice, which would repeat its records", object))
			}
			seen[key], objects = true, append(objects, object)
		}
	}
	if len(objects) == 0 {
		return nil, errs.Usage(errors.New("no file is named"))
	}
	return objects, nil
}

// AnyPipe reports whether any of objects can be read only once.
func AnyPipe(objects []Object) bool {
	return slices.ContainsFunc(objects, func(o Object) bool { return o.Pipe })
}

// NamesStdin reports whether one of the patterns is standard input.
func NamesStdin(patterns string) bool {
	return slices.ContainsFunc(strings.Split(patterns, "\n"), pipe.Stdin{}.Claims)
}

// IsGenerated is [driver.Info.Generated] for an object of which only the label
// has been kept.
func IsGenerated(label string) bool { return fake.Generator{}.Claims(label) }
