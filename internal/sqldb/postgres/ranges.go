package postgres

import (
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

var _ sqldb.RangeReader = Dialect{}

func (Dialect) Ranging() sqldb.Ranging {
	return sqldb.Ranging{
		Explain: "EXPLAIN (COSTS OFF) ", Lateral: true,
		WholeScan:     `Join Filter|->  (Parallel )?(Sort|Incremental Sort|Hash|Materialize|WindowAgg|Merge .*Join|(Seq|CTE|Subquery|Function|Foreign) Scan)`,
		PreferIndexes: "SELECT set_config(name, 'off', true) FROM unnest('{jit,enable_seqscan,enable_sort,enable_hashjoin,enable_mergejoin,enable_hashagg,enable_material}'::text[]) name",
		WalkSetup:     "; SET LOCAL jit = off", // a recursive query is taken to cost a hundred times more than it does

		Session: "SELECT format('role %s, schemas %s, time zone %s', current_user, current_schemas(false), current_setting('TimeZone'))",

		ExportSnapshot: "SELECT pg_catalog.pg_export_snapshot()", ImportSnapshot: importSnapshot,
	}
}

// importSnapshot keeps any lock_timeout of the user's.
func importSnapshot(name string) string {
	return "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT " + pq.QuoteLiteral(name) +
		"; SELECT set_config('lock_timeout', '5s', true) WHERE current_setting('lock_timeout') = '0'"
}
