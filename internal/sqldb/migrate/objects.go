package migrate

import (
	"context"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// Objects lists what the parts' migrations create, with the privileges that a role needs
// to run jobs and to prune them.
func Objects(dialect sqldb.WritableDialect, parts ...Part) []sqldb.MetaObject {
	read := []string{"SELECT"}
	objects := []sqldb.MetaObject{{Name: "tranche_schema", Privileges: read}}
	for _, part := range parts {
		for line := range strings.Lines(strings.Join(migrations(dialect, part), "\n")) {
			create, rest, _ := strings.Cut(line, " meta.")
			object := sqldb.MetaObject{Name: rest[:strings.IndexAny(rest+" ", " ;(\n")]}
			switch create {
			case "CREATE TABLE", "CREATE UNLOGGED TABLE":
				if object.Privileges = []string{"SELECT", "INSERT", "UPDATE", "DELETE"}; part == Spring {
					object.Optional = []string{"DELETE"} // only prune deletes from them
				}
			case "CREATE VIEW": // which only people read
				object.Privileges, object.Optional = read, read
			case "CREATE SEQUENCE":
				object.Privileges, object.Sequence = []string{"USAGE"}, true
			default:
				continue
			}
			objects = append(objects, object)
		}
	}
	return objects
}

// In Spring Batch 6, one sequence has another name.
const original, renamed = "batch_job_seq", "batch_job_instance_seq"

// PossibleObjects is [Objects] with both names of that sequence.
func PossibleObjects(dialect sqldb.WritableDialect, parts ...Part) []sqldb.MetaObject {
	objects := Objects(dialect, parts...)
	for _, object := range objects {
		if object.Name == original {
			object.Name = renamed
			return append(objects, object)
		}
	}
	return objects
}

// ObjectsIn is [Objects] with the name that the database has for that sequence.
func ObjectsIn(ctx context.Context, db *sqldb.DB, parts ...Part) ([]sqldb.MetaObject, error) {
	objects := Objects(db.Dialect, parts...)
	i := slices.IndexFunc(objects, func(o sqldb.MetaObject) bool { return o.Name == original })
	if i < 0 {
		return objects, nil
	}
	exists, err := sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (bool, error) { return db.Dialect.MetaExists(ctx, tx, renamed) })
	if exists {
		objects[i].Name = renamed
	}
	return objects, err
}
