package dialects

import (
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/sqldb/sqlite"
)

func init() {
	sqldb.Postgres, sqldb.SQLite = postgres.Dialect{}, sqlite.Dialect{}
	sqldb.ParseAddress, sqldb.Open, sqldb.CopyIn = ParseAddress, Open, postgres.Copy
}
