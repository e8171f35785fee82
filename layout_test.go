package tranche_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/tranche/tranche"

// layers lists the product's folders. A package belongs to the longest one that it is
// in, and may import only its own folder and those of lower layers.
var layers = [][]string{
	{"cmd"},
	{"cli", "tranchetest"},
	{"restart"},
	{"internal/admin", "internal/engine/inproc"},
	{"manager", "worker", "internal/jobs"},
	{"ext"},
	{"source", "sink"},
	{"internal/connector", "internal/engine/graph"},
	{"."},
	{"jobrepo"},
	{"internal/store"},
	{"internal/engine", "internal/format"},
	{"chunk", "internal/location"},
	{"internal/jobctx"},
	{"internal/sqldb", "internal/param"},
	{"schema", "internal/partition", "internal/partstore", "internal/record", "internal/listen", "internal/urlname", "internal/wait"},
	{"internal/errs"},
}

// notProduct may import anything, and the product none of it.
var notProduct = []string{"bench", "examples", "integration", "docs", "docker", "internal/compat", "internal/testutil"}

// importers lists the only folders that may import a package. The seams stay seams
// because nothing else can name their members.
var importers = map[string][]string{
	"internal/sqldb/postgres":        {"internal/sqldb/postgres", "internal/sqldb/dialects"},
	"internal/sqldb/mysql":           {"ext/mysql"},
	"internal/sqldb/sqlite":          {"internal/sqldb/dialects"},
	"github.com/lib/pq":              {"internal/sqldb/postgres", "internal/record/structs"}, // for the text of arrays and times
	"github.com/jackc":               {"internal/sqldb/postgres", "internal/record/structs"}, // for pgtype's arrays and ranges
	"modernc.org/sqlite":             {"cli", "tranchetest"},
	"github.com/nats-io/nats-server": {"internal/engine/natsd"},
	"internal/engine/natsd":          {"cli", "tranchetest"},
	"internal/format/parquet":        {"internal/format/parquet", "ext/parquet"},
	"internal/location/https":        {"ext/https"},
	"internal/location/s3":           {"ext/s3"},
	"github.com/minio/minio-go":      {"internal/location/s3"},
	"internal/format/xlsx":           {"ext/xlsx"},
	"internal/location/zip":          {"ext/zip"},
	"internal/connector/doris":       {"ext/doris"},
	"ext":                            {"cmd", "ext/all"},
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func withinAny(pkg string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(pkg, folder) })
}

// placeOf returns a layer of -1 for a package that is in none.
func placeOf(pkg string) (folder string, layer int) {
	layer = -1
	for i, folders := range layers {
		for _, candidate := range folders {
			if within(pkg, candidate) && len(candidate) > len(folder) {
				folder, layer = candidate, i
			}
		}
	}
	return folder, layer
}

// forbidden says why a package of the product may not import another.
func forbidden(pkg, imported string) string {
	for restricted, allowed := range importers {
		if within(imported, restricted) && !withinAny(pkg, allowed) {
			return "only " + strings.Join(allowed, " and ") + " may import it"
		}
	}
	folder, layer := placeOf(pkg)
	switch otherFolder, otherLayer := placeOf(imported); {
	case withinAny(imported, notProduct):
		return "it is not part of the product"
	case otherLayer >= 0 && otherLayer <= layer && otherFolder != folder:
		return "imports must point down"
	}
	return ""
}

func TestImportsFollowTheLayers(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	relative := strings.NewReplacer(modulePath+"/", "", modulePath, ".").Replace(string(listing))
	require.Contains(t, relative, "\ninternal/errs ")
	for line := range strings.Lines(relative) {
		fields := strings.Fields(line)
		pkg := fields[0]
		if withinAny(pkg, notProduct) {
			continue
		}
		_, layer := placeOf(pkg)
		assert.NotEqual(t, -1, layer, "%s has no place in the layers", pkg)
		for _, imported := range fields[1:] {
			assert.Empty(t, forbidden(pkg, imported), "%s imports %s", pkg, imported)
		}
	}
}

// An error is classified by the dialects that are linked, which in a test is all of them.
func TestWhatClassifiesErrorsLinksTheDialects(t *testing.T) {
	for _, pkg := range []string{"./source", "./sink", "./manager", "./worker", "./jobrepo"} {
		linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
		require.NoError(t, err)
		assert.Contains(t, strings.Fields(string(linked)), modulePath+"/internal/sqldb/dialects", pkg)
	}
}

func TestTheLayersRefuse(t *testing.T) {
	for pkg, imported := range map[string]string{
		".":                        "sink",
		"manager":                  "worker",
		"worker":                   "modernc.org/sqlite",
		"restart":                  "internal/engine/natsd",
		"cli":                      "internal/testutil/testbed/server",
		"internal/record/structs":  "internal/connector/table",
		"internal/engine/broker":   "internal/engine/graph",
		"internal/engine/ledger":   "internal/sqldb/postgres",
		"internal/connector/table": "github.com/lib/pq",
	} {
		assert.NotEmpty(t, forbidden(pkg, imported), pkg)
	}
}

func TestAnExtensionIsLinkedOnlyByItsImport(t *testing.T) {
	libraries := map[string]string{
		"parquet": "github.com/parquet-go", "s3": "github.com/minio/minio-go", "mysql": "github.com/go-sql-driver/mysql",
	}
	linkedBy := func(packages ...string) string {
		linked, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, packages...)...).Output()
		require.NoError(t, err)
		return string(linked)
	}
	core, stock := linkedBy("./cli", "./tranchetest", "./source", "./sink", "./restart"), linkedBy("./cmd/tranche")
	assert.NotContains(t, linkedBy("./restart"), modulePath+"/internal/jobs", "a service has its own jobs")
	extensions, err := os.ReadDir("ext")
	require.NoError(t, err)
	for _, extension := range extensions {
		name := extension.Name()
		own := regexp.MustCompile(`(?m)^` + modulePath + `/(ext|internal/\w+)/` + name + `$`)
		assert.Regexp(t, own, stock)
		assert.Empty(t, own.FindAllString(core, -1))
		if library, has := libraries[name]; has {
			assert.Contains(t, stock, library)
			assert.NotContains(t, core, library)
		}
	}
}
