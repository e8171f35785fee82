package postgres

import (
	"fmt"

	"github.com/lib/pq"
)

func (Dialect) HasSchemas() bool { return true }

const dropBetweenReaders = `
DECLARE
	doomed regclass := to_regclass(%s);
	parents text := (SELECT string_agg(DISTINCT confrelid::regclass::text, ', ') FROM pg_constraint WHERE conrelid = doomed AND contype = 'f');
	usual text := current_setting('lock_timeout');
BEGIN
	IF doomed IS NULL THEN
		RETURN;
	ELSIF parents IS NULL THEN
		EXECUTE 'DROP TABLE ' || doomed;
		RETURN;
	END IF;
	EXECUTE 'LOCK TABLE ' || doomed;
	FOR attempt IN 1..30 LOOP
		BEGIN
			SET LOCAL lock_timeout = '10ms';
			EXECUTE 'DROP TABLE ' || doomed;
			PERFORM set_config('lock_timeout', usual, true);
			RETURN;
		EXCEPTION WHEN lock_not_available THEN
			PERFORM pg_sleep(0.09);
		END;
	END LOOP;
	RAISE object_in_use USING MESSAGE = format(
		'a helper table has a foreign key to %%s, and cannot be dropped while another transaction uses that; run the command again when it has ended', parents);
END`

// DropTable locks the tables that the foreign keys refer to, and their readers would
// queue behind a wait for the lock. So it tries briefly and often, and fails after 3 seconds.
func (Dialect) DropTable(quoted string) string {
	return "DO " + pq.QuoteLiteral(fmt.Sprintf(dropBetweenReaders, pq.QuoteLiteral(quoted)))
}
