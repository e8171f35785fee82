package postgres

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

func (Dialect) NextID(_ context.Context, tx sqldb.Tx, table string, args []any) (string, []any, error) {
	sequence, older := table+"_seq", table+"_seq"
	if table == "batch_job_instance" {
		older = "batch_job_seq" // before Spring Batch 6
	}
	// As text, the older name is looked up only if it is needed.
	return fmt.Sprintf("nextval(coalesce(to_regclass($%d), $%d::text::regclass))", len(args)+1, len(args)+2),
		append(args, tx.DB.Meta("meta."+sequence), tx.DB.Meta("meta."+older)), nil
}

// AllowDeletes gives batch_job_execution_params a replica identity if it needs
// one. It is the one job table without a primary key, and PostgreSQL refuses to
// delete from such a table while a publication includes it.
func (Dialect) AllowDeletes(ctx context.Context, db *sqldb.DB, noDDL bool) error {
	type published struct {
		Table       string `db:"qualified"`
		Publication string `db:"pubname"`
		Owner       string `db:"owner"`
		Owned       bool   `db:"owned"`
	}
	return db.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		p, blocked, err := sqldb.Find[published](ctx, tx, `
			SELECT format('%I.%I', n.nspname, c.relname) AS qualified, p.pubname,
				pg_get_userbyid(c.relowner) AS owner, pg_has_role(c.relowner, 'USAGE') AS owned
			FROM pg_class c
			JOIN pg_namespace n ON n.oid = c.relnamespace
			JOIN pg_publication_tables t ON t.schemaname = n.nspname AND t.tablename = c.relname
			JOIN pg_publication p ON p.pubname = t.pubname AND p.pubdelete
			WHERE c.oid = $1::regclass AND c.relreplident <> 'f'
				AND NOT EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = c.oid AND (i.indisreplident OR i.indisprimary AND c.relreplident = 'd'))
			LIMIT 1`, db.Meta("meta.batch_job_execution_params"))
		if err != nil || !blocked {
			return err
		}
		alter := `ALTER TABLE ` + p.Table + ` REPLICA IDENTITY FULL`
		problem := fmt.Sprintf("the publication %q forbids deleting from %s, which has no primary key", p.Publication, p.Table)
		advice := fmt.Sprintf("run this as %s, and prune again: %s", p.Owner, alter)
		if noDDL || !p.Owned {
			return errs.Refuse(fmt.Errorf("%s; %s", problem, advice))
		}
		// Launches queue up behind an ALTER that waits, as for a backup.
		if _, err := tx.ExecContext(ctx, `SET LOCAL lock_timeout = '2s'; `+alter); err != nil {
			return fmt.Errorf("%s, and it could not be altered (%w); %s", problem, err, advice)
		}
		return nil
	})
}
