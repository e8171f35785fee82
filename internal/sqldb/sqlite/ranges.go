package sqlite

import "github.com/tranche/tranche/internal/sqldb"

var _ sqldb.RangeReader = Dialect{}

func (Dialect) Ranging() sqldb.Ranging {
	return sqldb.Ranging{Explain: "EXPLAIN QUERY PLAN ", WholeScan: "SCAN |TEMP B-TREE|MATERIALIZE|AUTOMATIC"}
}
