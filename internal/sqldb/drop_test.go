package sqldb_test

import (
	"testing"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestDropTableTakesAnyNameAndAMissingTable(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, name := testbed.Open(t, url), sqldb.Quote(`it's 100% "odd" \ $$`)
		for range 2 { // creating fails unless the last drop worked
			testbed.Exec(t, db, db.Dialect.DropTable(name))
			testbed.Exec(t, db, "CREATE TABLE "+name+" (n int)")
		}
	})
}
