package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJobFileMistakesAreNamedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	// Each file's steps follow one that would create a table.
	const first = "params:\n  day: {type: date, default: 2026-01-31}\n  key: {secret: true, required: false}\nsteps:\n  - sql: CREATE TABLE ran (n int)\n"
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for name, c := range map[string]struct{ text, says string }{
		"empty":                  {"# nothing\n", `:1: the file is empty`},
		"a list":                 {"- load: a.csv\n", `:1: a job file is a mapping`},
		"no steps":               {"name: x\n", `:1: the file has no key "steps"`},
		"two documents":          {first + "---\nsteps: []\n", `:\d: a second YAML document`},
		"tab":                    {first + "\t- load: a.csv\n", `:6: this is not valid YAML`},
		"top key":                {first + "defaultz: {}\n", `:6: a job file has no key "defaultz"; the nearest is "defaults"`},
		"step's key on top":      {first + "skip-limit: 1\n", `:6: key "skip-limit" belongs to a step`},
		"built-in name":          {first + "name: load\n", `:6: this program has a job named load`},
		"kind":                   {first + "  - laod: a.csv\n", `:6: a step has no key "laod"; the nearest is "load"`},
		"two kinds":              {first + "  - load: a.csv\n    sql: SELECT 1\n", `:7: a step cannot have both "load" and "sql"`},
		"key":                    {first + "  - load: a.csv\n    tabel: t\n", `:7: a step with "load" has no key "tabel"; the nearest is "table"`},
		"underscore":             {first + "  - load: a.csv\n    new_files: true\n", `:7: .* the nearest is "new-files"`},
		"another's key":          {first + "  - export: a.csv\n    from-table: t\n    mode: upsert\n", `:8: a step with "export" has no key "mode"`},
		"run's flag":             {first + "  - load: a.csv\n    db: x.db\n", `:7: .* give --db on the command line`},
		"twice":                  {first + "  - load: a.csv\n    table: a\n    table: b\n", `:8: key "table" is given twice, first on line 7`},
		"mode":                   {first + "  - load: a.csv\n    mode: upsrt\n    trim: true\n", `:7: key "mode": .*upsrt`},
		"default's value":        {"defaults:\n  skip-limit: lots\n" + first + "  - load: a.csv\n", `:2: key "skip-limit": `},
		"boolean":                {first + "  - {load: a.csv, trim: maybe}\n", `:6: key "trim" is true or false`},
		"number":                 {first + "  - {load: a.csv, skip-lines: two}\n", `:6: key "skip-lines" takes a whole number`},
		"duration":               {first + "  - {load: a.csv, chunk-timeout: 5}\n", `:6: key "chunk-timeout" takes a length of time`},
		"list for one":           {first + "  - {load: a.csv, table: [a, b]}\n", `:6: key "table" takes one value`},
		"blank":                  {first + "  - load: a.csv\n    table:\n", `:7: key "table" has no value`},
		"comma in braces":        {first + "  - {export: a.csv, query: SELECT a, b FROM t}\n", `:6: .*within braces a comma ends a value`},
		"expression":             {first + "  - load: a.csv\n    where: a >\n    trim: true\n", `:7: key "where": `},
		"glob with no table":     {first + "  - load: in/*.csv\n", `:6: key "load": the step needs the key "table"`},
		"copy onto itself":       {first + "  - copy: t\n", `:6: key "copy": the step needs the key "table"`},
		"standard input":         {first + "  - {load: '-', table: t}\n", `:6: key "load": a job cannot read standard input`},
		"undeclared":             {first + "  - load: ${dya}.csv\n", `:6: key "load" has \$\{dya\}, which is no parameter; .* nearest is "day"`},
		"undeclared in SQL":      {first + "  - sql: SELECT :dya\n", `:6: key "sql" has :dya, which is no parameter`},
		"pasted into SQL":        {first + "  - sql: SELECT '${day}'\n", `:6: .* write :day`},
		"commit":                 {first + "  - sql: [SELECT 1, COMMIT]\n", `:6: key "sql": leave COMMIT out`},
		"check that writes":      {first + "  - atomic: [load: a.csv]\n    check: DELETE FROM a\n", `:7: key "check": `},
		"stored secret":          {first + "  - {load: a.csv, table: 't${key}'}\n", `:6: key "table" is stored, so it cannot hold the secret key`},
		"secret in a check":      {first + "  - {load: a.csv, check: 'SELECT :key'}\n", `:6: key "check" is stored`},
		"secret's default":       {"params:\n  key: {secret: true, default: x}\nsteps: [sql: SELECT 1]\n", `:2: the secret key cannot have a default`},
		"parameter's type":       {"params:\n  day: {type: data}\nsteps: [sql: SELECT 1]\n", `:2: key "type" .* the nearest is "date"`},
		"same name":              {first + "  - {name: a, sql: SELECT 1}\n  - {name: a, sql: SELECT 2}\n", `:7: key "name" is "a", as on line 6`},
		"SQL in atomic":          {first + "  - atomic:\n      - sql: SELECT 1\n", `:7: key "sql" cannot be in an atomic block`},
		"new files in atomic":    {first + "  - atomic:\n      - load: a.csv\n        new-files: true\n", `:8: key "new-files" .* cannot be in an atomic block`},
		"check on parallel":      {first + "  - parallel: [load: a.csv]\n    check: SELECT 1\n", `:7: key "check" belongs to a load`},
		"key that none takes":    {first + "  - parallel: [sql: SELECT 1]\n    mode: upsert\n", `:7: key "mode" .* none of them takes it`},
		"one table side by side": {first + "  - parallel:\n      - {load: a.csv, table: t}\n      - atomic: [{load: b.csv, table: T, mode: truncate}]\n", `:8: this step and that on line 7 write T side by side`},
		"one file side by side":  {first + "  - parallel:\n      - {export: a.csv, from-table: t}\n      - {export: ./a.csv, from-table: u}\n", `:8: this step and that on line 7 write .*a.csv side by side`},
		"password in a value":    {"params:\n  crm: {default: 'postgres://u:pw@127.0.0.1:1/d'}\nsteps:\n  - {copy: t, from: '${crm}'}\n", `:4: key "from" gets a secret from parameter crm, .* TRANCHE_SECRET_CRM`},
		"password as a value":    {first + "  - {copy: t, from: 'postgres://u:${day}@127.0.0.1:1/d'}\n", `:6: key "from" gets a secret from parameter day`},
		"stored notify":          {"params:\n  hook: {default: 'http://127.0.0.1:1/x'}\nnotify: ${hook}\nsteps: [sql: SELECT 1]\n", `:3: key "notify" gets a secret from parameter hook`},
		"notify":                 {first + "notify: example\n", `:6: key "notify" takes a URL`},
		"table's name":           {first + "  - load: a.csv\n    table: a.b.c\n", `:7: key "table": "a.b.c" is not a table name`},
		"output's format":        {first + "  - {export: a.foo, from-table: t}\n", `:6: key "export": .* does not tell the format`},
		"standard output":        {first + "  - {export: '-', from-table: t, format: csv}\n", `:6: key "export": --out: the output needs a file's path`},
		"tables into one":        {first + "  - {export: a.csv, from-table: public.*}\n", `:6: key "from-table": .* put \{name\} in`},
		"one table twice":        {first + "  - atomic:\n      - load: a.csv\n      - {load: b.csv, table: a}\n", `:8: this step and that on line 7 both write table a`},
		"one name in SQL":        {"params:\n  a-b:\n  a_b:\nsteps: [sql: SELECT 1]\n", `:3: the parameters a-b and a_b would both be :a_b`},
		"Latin-1":                {first + "  - load: caf\xe9.csv\n", `:6: this line is not UTF-8`},
		"parameter bomb":         {"params: {a: {default: " + strings.Repeat("x", 5000) + "}}\nsteps:\n  - load: " + strings.Repeat("${a}", 1000), `:3: key "load" brings the text .* to more than 4 MiB`},
		"alias bomb":             {bomb, `:\d+: with its aliases expanded`},
		"alias to itself":        {"steps: &a [steps: *a]\n", `:1: the file is nested more than 32 deep`},
		"deep":                   {"steps: " + strings.Repeat("[", 5000), `:1: the file is nested more than 32 deep`},
		"many steps":             {"steps:\n" + strings.Repeat("  - sql: SELECT 1\n", 1001), `:1002: a job has at most 1000 steps`},
		"many branches":          {first + "  - parallel:\n" + strings.Repeat("      - sql: SELECT 1\n", 33), `:6: key "parallel" takes at most 32`},
		"large":                  {first + "# " + strings.Repeat("x", 1<<20), ` is larger than 1 MiB`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := fileWith(t, "job.yaml", c.text)
			db := filepath.Join(filepath.Dir(path), "job.db")
			assert.Regexp(t, regexp.QuoteMeta(path)+c.says, exits(t, 2, "run", path, "--db", db).stderr.String())
			if _, err := os.Stat(db); err == nil { // the refusal may be recorded
				assert.NotContains(t, exits(t, 0, "sql", "SELECT name FROM sqlite_master WHERE name = 'ran'", "--db", db).stdout.String(), "ran")
			}
		})
	}
}

func TestJobFileSchemaHasEveryFlagOfTheCommands(t *testing.T) {
	t.Parallel()
	var schema struct {
		Definitions map[string]struct{ Properties map[string]json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(exits(t, 0, "schema", "--job-file").stdout.String()), &schema))
	ofTheRun := exits(t, 0, "run", "--help").stdout.String()
	for command, argument := range map[string]string{"load": "", "copy": "", "export": "out"} {
		flags := regexp.MustCompile(`(?m)^  --([a-z-]+)`).FindAllStringSubmatch(exits(t, 0, command, "--help").stdout.String(), -1)
		require.NotEmpty(t, flags)
		for _, flag := range flags {
			if flag[1] != argument && !strings.Contains(ofTheRun, flag[0]+" ") {
				assert.NotEmpty(t, schema.Definitions[command].Properties[flag[1]], "%s --%s", command, flag[1])
			}
		}
		assert.Contains(t, schema.Definitions[command].Properties, "skip-limit")
		assert.NotContains(t, schema.Definitions[command].Properties, "target")
	}
}
