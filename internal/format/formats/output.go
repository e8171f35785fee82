package formats

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/compression"
)

// OutputNamed returns the output with that name or alias, in any case.
func OutputNamed(name string) (format.Output, error) {
	for _, output := range outputs() {
		if lower := strings.ToLower(name); lower == output.Name || slices.Contains(output.Aliases, lower) {
			return output, nil
		}
	}
	return format.Output{}, errs.Usage(fmt.Errorf("the format %q is not %s", name, OutputChoices("")))
}

// OutputFor returns the named output or, if name is empty, the one that the
// file's extension means.
func OutputFor(name, path string) (format.Output, error) {
	if name != "" {
		return OutputNamed(name)
	}
	_, compressed := compression.ForFile(path)
	extension := filepath.Ext(path[:len(path)-len(compressed)])
	if output, err := OutputNamed(strings.TrimPrefix(extension, ".")); err == nil {
		return output, nil
	}
	return format.Output{}, errs.Usage(fmt.Errorf("the name %s does not tell the format: end it in %s, or give the format (--format)", filepath.Base(path), OutputChoices(".")))
}

// OutputChoices is [Choices] for the outputs, each after prefix.
func OutputChoices(prefix string) string {
	var names []string
	for _, output := range outputs() {
		names = append(names, prefix+output.Name)
	}
	return oneOf(names)
}

func outputs() (list []format.Output) {
	for _, f := range slices.Backward(all) {
		if writable, ok := f.(format.Writable); ok {
			list = append(list, writable.Outputs()...)
		}
	}
	return list
}
