package testbed_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tranche/tranche"

// layers lists the product's top directories. Imports point down only, even by
// way of internal/, whose packages each sit at their own level.
var layers = [][]string{
	{"cmd"},
	{"cli", "tranchetest"},
	{"restart"},
	{"manager", "worker"},
	{"source", "sink"},
	{"."},
	{"jobrepo"},
	{"chunk", "schema"},
}

var unlayered = []string{"internal", "bench", "examples", "integration", "docs", "docker"}

// topDirectory returns "" for a package of another module.
func topDirectory(pkg string) string {
	if pkg == module {
		return "."
	}
	if rest, ours := strings.CutPrefix(pkg, module+"/"); ours {
		top, _, _ := strings.Cut(rest, "/")
		return top
	}
	return ""
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, topDirectory(pkg)) })
}

// forbidden says why pkg, which is in a layer, may not link dependency.
func forbidden(pkg, dependency string) string {
	heavy := strings.HasPrefix(dependency, "modernc.org/sqlite") || strings.HasPrefix(dependency, "github.com/nats-io/nats-server/")
	switch {
	case heavy && layerOf(pkg) > layerOf(module+"/cli"):
		return "only cli and tranchetest may link the NATS server and SQLite"
	case strings.HasPrefix(dependency, module+"/internal/testutil/testbed"):
		return "the testbed is for tests"
	case layerOf(dependency) >= 0 && layerOf(dependency) <= layerOf(pkg) && topDirectory(dependency) != topDirectory(pkg):
		return "imports must point down"
	}
	return ""
}

func TestLayout(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"/...").Output()
	require.NoError(t, err)
	require.Contains(t, string(listing), module+"/chunk ")
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		pkg := fields[0]
		if layerOf(pkg) < 0 {
			assert.Contains(t, unlayered, topDirectory(pkg), "%s has no place in the layout", pkg)
			continue
		}
		for _, dependency := range fields[1:] {
			assert.Empty(t, forbidden(pkg, dependency), "%s links %s", pkg, dependency)
		}
	}
}

func TestLayoutRulesRefuse(t *testing.T) {
	for pkg, dependency := range map[string]string{
		"":         module + "/sink",
		"/manager": module + "/worker",
		"/worker":  "modernc.org/sqlite",
		"/restart": "github.com/nats-io/nats-server/v2/server",
		"/cli":     module + "/internal/testutil/testbed/server",
	} {
		assert.NotEmpty(t, forbidden(module+pkg, dependency), pkg)
	}
}
