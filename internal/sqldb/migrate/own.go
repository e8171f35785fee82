package migrate

import (
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/tranche/tranche/schema"
)

// IsOwnTable reports whether Tranche makes a table or view of this name: by a
// migration, or as a step's helper. A user's may start with tranche_ too.
func IsOwnTable(name string) bool { return ownTables().MatchString(name) }

var ownTables = sync.OnceValue(func() *regexp.Regexp {
	names := []string{"tranche_schema", `tranche_[a-z]+_[0-9a-f]{32}(_\d+)*`}
	created := regexp.MustCompile(`CREATE (?:\w+ )?(?:TABLE|VIEW) meta\.(\w+)`)
	files, _ := fs.Glob(schema.Files(), "*/*.sql") // the pattern is valid, and the files are embedded
	for _, file := range files {
		text, _ := fs.ReadFile(schema.Files(), file)
		for _, found := range created.FindAllStringSubmatch(string(text), -1) {
			names = append(names, found[1])
		}
	}
	return regexp.MustCompile(`^(` + strings.Join(names, "|") + `)$`)
})
