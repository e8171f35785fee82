package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// A pour has the server write a temporary table's rows in the input's order, run by run,
// and halve a run that is refused until the bad row is alone. That row is deleted from the
// temporary table. It all takes one round trip.
type pour struct {
	from string
	// write returns the statement that writes a run, given its rows in order as an item of a FROM clause.
	write func(run string) string
	// blame, if set, is PL/pgSQL that sets tranche_column for the refused row tranche_row.
	blame string
	// deferred checks deferred constraints after each run.
	deferred bool
	// singly makes each row a run, as all are expected to be refused.
	singly bool
	// limit is how many rows may be refused. The pour stops at the next.
	limit int64
}

// poured is the outcome of a pour.
type poured struct {
	// Stored adds up the counts of the statements.
	Stored  int64
	Refused []struct {
		Position int64
		pq.Error
	}
}

// Long runs lose more work to each refusal, and short ones cost more statements, so their
// length follows the root of the gap between refusals so far.
const runLength = `sqrt(16::float8 * (tranche_first + 500) / (cardinality(tranche_refused) + 1))::int`

// Each run is a subtransaction, and no more of them are kept than there are rows.
const pourBlock = `
#variable_conflict use_column
DECLARE
  tranche_ids tid[] := ARRAY(SELECT ctid FROM {from} ORDER BY tranche_position);
  tranche_first int := 1; tranche_last int;
  tranche_bad_by int := 0; -- a run that ended here was refused
  tranche_count bigint; tranche_stored bigint := 0;
  tranche_refused json[] := '{}'; tranche_row record;
  tranche_detail text; tranche_table text; tranche_column text; tranche_constraint text;
BEGIN
  WHILE tranche_first <= cardinality(tranche_ids) AND cardinality(tranche_refused) <= {limit} LOOP
    tranche_last := CASE WHEN tranche_first <= tranche_bad_by THEN (tranche_first + tranche_bad_by) / 2
      ELSE least(cardinality(tranche_ids), tranche_first + {more}) END;
    BEGIN
      {write};
      GET DIAGNOSTICS tranche_count = ROW_COUNT;
      {check}
      tranche_stored := tranche_stored + tranche_count;
      tranche_first := tranche_last + 1;
    EXCEPTION WHEN {bad} THEN
      tranche_bad_by := tranche_last;
      CONTINUE WHEN tranche_first < tranche_last;
      GET STACKED DIAGNOSTICS tranche_detail = PG_EXCEPTION_DETAIL, tranche_table = TABLE_NAME,
        tranche_column = COLUMN_NAME, tranche_constraint = CONSTRAINT_NAME;
      DELETE FROM {from} WHERE ctid = tranche_ids[tranche_first] RETURNING * INTO tranche_row;
      {blame}
      tranche_refused := array_append(tranche_refused, json_build_object(
        'position', tranche_row.tranche_position, 'code', SQLSTATE, 'message', left(SQLERRM, 2000), 'detail', left(tranche_detail, 2000),
        'table', tranche_table, 'column', tranche_column, 'constraint', tranche_constraint));
      tranche_first := tranche_first + 1;
    END;
  END LOOP;
  PERFORM set_config('tranche.poured', json_build_object('stored', tranche_stored, 'refused', tranche_refused)::text, true);
END`

// badData is the condition of an exception handler for the codes that blame a record.
var badData = func() string {
	codes := slices.DeleteFunc(slices.Sorted(maps.Keys(diagnoses)), func(code string) bool { return diagnoses[code].Class != sqldb.BadData })
	return sqldb.Join(codes, " OR ", func(code string) string { return "SQLSTATE '" + (code + "000")[:5] + "'" })
}()

func (p pour) run(ctx context.Context, tx sqldb.Tx) (outcome poured, err error) {
	// OFFSET makes it one look-up for each row, in order. The subquery hides the run's length,
	// for which the statement would be planned anew.
	run := "(SELECT s.* FROM unnest((SELECT tranche_ids[tranche_first:tranche_last])) WITH ORDINALITY u(tranche_id, tranche_place), " +
		"LATERAL (SELECT * FROM " + p.from + " WHERE ctid = u.tranche_id OFFSET 0) s ORDER BY u.tranche_place) run"
	more, check := runLength, ""
	if p.singly {
		more = "0"
	}
	if p.deferred {
		check = checkDeferred + ";"
	}
	block := strings.NewReplacer("{from}", p.from, "{write}", p.write(run), "{check}", check, "{blame}", p.blame,
		"{bad}", badData, "{more}", more, "{limit}", fmt.Sprint(p.limit)).Replace(pourBlock)
	defer tx.Hints.BulkLimiter.Acquire(ctx)()
	var report []byte
	if err := tx.GetContext(ctx, &report, "DO "+pq.QuoteLiteral(block)+"; SELECT current_setting('tranche.poured')"); err != nil {
		return outcome, err
	}
	err = json.Unmarshal(report, &outcome)
	return outcome, err
}
