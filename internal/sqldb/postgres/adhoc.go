package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// ExplainedWrite finds the statements that make or fill a table, which PostgreSQL does
// not check against a read-only transaction when it explains them.
func (Dialect) ExplainedWrite(words []string) string {
	if at := slices.IndexFunc(words, regexp.MustCompile(`(?i)^(create|into|refresh)$`).MatchString); at >= 0 {
		return words[at]
	}
	return ""
}

// harmless are the volatile functions that change nothing, as a regular expression.
const harmless = `^(random(_normal)?|clock_timestamp|timeofday|gen_random_uuid|uuidv[47]|current_query|pg_sleep(_for|_until)?|pg_\w+_size|` +
	`pg_(safe_snapshot_)?blocking_pids|pg_lock_status|pg_is_in_recovery|pg_current_wal_\w*lsn|pg_last_(wal|xact)_\w+|pg_partition_(tree|ancestors)|pg_stat_get_\w+)$`

// RestrictQuery also takes the first snapshot, after which the transaction cannot be made writable.
func (Dialect) RestrictQuery(ctx context.Context, tx sqldb.Tx, calls []string, timeout time.Duration) error {
	// The server keeps the timeout too, in case this process dies; and it must
	// read strings as the lexer did.
	const longestTimeout, slack = 24 * 24 * time.Hour, time.Second
	_, err := tx.ExecContext(ctx, `
		SELECT set_config('statement_timeout', $1, true), set_config('standard_conforming_strings', 'on', true),
			set_config('search_path', concat_ws(',', quote_ident(nullif($2, '')), nullif(current_setting('search_path'), '')), true)`,
		fmt.Sprint((min(timeout, longestTimeout) + slack).Milliseconds()), tx.DB.MetaSchema)
	if err != nil {
		return err
	}
	var acting []string
	err = tx.SelectContext(ctx, &acting, `
		SELECT p.proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
		WHERE p.proname = ANY ($1) AND p.provolatile = 'v' AND (l.lanname IN ('internal', 'c') OR p.pronamespace = 'pg_catalog'::regnamespace)
			AND NOT 'internal'::regtype = ANY (p.proargtypes) AND p.proname !~ $2`, pq.StringArray(calls), harmless)
	if len(acting) > 0 {
		return errs.Refuse(fmt.Errorf("sql is read-only, and %s() may change something; use psql for it", slices.Min(acting)))
	}
	return err
}

func (Dialect) ScansBinary(columnType string) bool { return columnType == "BYTEA" }

// ForbidWrites uses a savepoint, as only a rollback makes a transaction writable again.
func (Dialect) ForbidWrites() (forbid, allow string) {
	return "SAVEPOINT tranche_reading; SET LOCAL transaction_read_only = on", "ROLLBACK TO tranche_reading; RELEASE tranche_reading"
}

func (Dialect) SaveScope(ctx context.Context, tx sqldb.Tx) (restore []string, err error) {
	err = tx.SelectContext(ctx, &restore, `SELECT format('SELECT set_config(''role'', %L, true), set_config(''search_path'', %L, true)', current_setting('role'), current_setting('search_path'))`)
	return restore, err
}
