// Package schema holds the SQL migrations for Tranche's tables.
//
// Tranche applies them itself. To apply them by other means, use the output of
// "tranche schema", which also records their versions.
package schema

import (
	"embed"
	"io/fs"
)

//go:embed postgres/*.sql sqlite/*.sql
var files embed.FS

// Files returns the migrations, named DIALECT/PART_NUMBER.sql. The parts are
// "spring" and "repository", which make up the job repository, and "ledger".
// In their text, "meta." stands for the schema that holds the tables.
//
// A released migration never changes. One that starts with "-- readable from N"
// leaves the tables usable by programs that know only version N of its part.
func Files() fs.FS { return files }
