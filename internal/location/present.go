package location

import (
	"context"
	"fmt"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
)

// ListPresent is [List] for files that come and go. There may be none, and one that
// several patterns match is listed once.
func ListPresent(ctx context.Context, patterns string) ([]Object, error) {
	var objects []Object
	seen := map[string]bool{}
	for _, pattern := range strings.FieldsFunc(patterns, func(r rune) bool { return r == '\n' }) {
		files, isFolder := locationOf(pattern).(driver.FolderLocation)
		if !isFolder {
			return nil, errs.Usage(fmt.Errorf("%s is not a file in a folder", pattern))
		}
		matches, err := listUnpacked(ctx, pattern, files.ListPresent, false)
		if err != nil {
			return nil, errs.Refuse(err)
		}
		for _, object := range matches {
			switch {
			case object.Pipe:
				return nil, errs.Usage(fmt.Errorf("%s is a pipe or a device, not a file", object))
			case !seen[object.Name]:
				seen[object.Name], objects = true, append(objects, object)
			}
		}
	}
	return objects, nil
}
