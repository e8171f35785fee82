package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

var _ sqldb.Sifter = loader{}

// CanSift leaves out shared staging, which finds a repeated key only once a batch is whole.
func (l loader) CanSift() bool { return !l.Staged || l.Shared == nil }

// Sift screens the batch for the usual refusals, and pours it all if there are others.
func (l loader) Sift(ctx context.Context, batch sqldb.Batch, sieve *sqldb.Sieve) (err error) {
	if len(sieve.Screen.Constraints) > 0 && !sieve.Deferred {
		// The savepoint ends with the caller's own. Look-ups for each row seem worth compiling, and are not.
		if err := l.Tx.ExecAll(ctx, "SET LOCAL jit = off; SAVEPOINT tranche_screen"); err != nil {
			return err
		}
		refused, err := l.writeScreened(ctx, batch, sieve.Screen, sieve.Limit)
		if err == nil || sqldb.Classify(err).Transient() {
			sieve.Refused = append(sieve.Refused, refused...)
			return err
		}
		if err := l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_screen"); err != nil {
			return err
		}
	}
	whole := sifting{loader: l, batch: batch, limit: sieve.Limit, deferred: sieve.Deferred, constraints: slices.Clone(sieve.Screen.Constraints)}
	if err = whole.run(ctx); err == nil {
		sieve.Refused = append(sieve.Refused, whole.refused...)
		sieve.Screen, err = l.screenFor(ctx, whole.constraints)
	}
	return err
}

// A sifting copies a batch to a temporary table that has the columns' types and nothing
// else, and pours it from there to where Write would put it; see [pour].
type sifting struct {
	loader
	batch sqldb.Batch
	// These are those of a pour.
	limit            int64
	deferred, singly bool
	// types are those of the written columns, as the table has them now.
	types []string

	refused []sqldb.Refused
	// constraints are the names of those that have refused, with "" for anything else.
	constraints []string
	// unplaced says that some refusal names no table or column, and so may be a default's.
	unplaced bool
}

// The query has no row for a table with a rule, which INSERT follows and COPY does not.
const siftedTypesQuery = `
SELECT format_type(atttypid, atttypmod) FROM unnest($2::text[]) WITH ORDINALITY c(name, n)
JOIN pg_attribute ON attrelid = $1::text::regclass AND attname = c.name
WHERE NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = attrelid AND ev_type = '3' AND ev_enabled <> 'D') ORDER BY n`

func (s *sifting) run(ctx context.Context) error {
	if err := s.Tx.SelectContext(ctx, &s.types, siftedTypesQuery, s.Table, pq.Array(s.Names())); err != nil {
		return err
	}
	if len(s.types) != len(s.Columns) {
		return errors.New("the table has a rule, or has lost a column")
	}
	typed, err := s.copyTyped(ctx)
	switch {
	case err != nil:
	case s.Staged:
		err = s.stageFrom(ctx, typed)
	case s.Mode == sqldb.Upsert:
		err = s.mergeFrom(ctx, typed)
	default:
		err = s.appendFrom(ctx, typed)
	}
	if err != nil || !s.unplaced || s.Staged || len(s.Omitted.Defaults) == 0 {
		return err
	}
	return s.Tx.ExecAll(ctx, "SAVEPOINT tranche_defaults; "+sqldb.Join(s.Omitted.Defaults, "; ", tryDefault)+"; ROLLBACK TO tranche_defaults")
}

// bareTable is [temporaryTable] for the written columns, with the given types and no constraint.
func (s *sifting) bareTable(types []string) (name, reset string) {
	var body strings.Builder
	for i, column := range s.Columns {
		body.WriteString(sqldb.Quote(column.Name) + " " + types[i] + ", ")
	}
	body.WriteString("tranche_position bigint, tranche_item integer")
	return temporaryTable(body.String())
}

// copyTyped returns a table with the rows whose values fit their columns' types.
func (s *sifting) copyTyped(ctx context.Context) (typed string, err error) {
	typed, reset := s.bareTable(s.types)
	if err := s.Tx.ExecAll(ctx, reset+"; SAVEPOINT tranche_typed"); err != nil { // which ends with the caller's own
		return "", err
	}
	if err := s.copyInto(ctx, s.batch, typed); sqldb.Classify(err) != sqldb.BadData {
		return typed, err
	}
	texts, reset := s.bareTable(slices.Repeat([]string{"text"}, len(s.types)))
	if err := s.Tx.ExecAll(ctx, "ROLLBACK TO tranche_typed; "+reset); err != nil {
		return "", err
	}
	if err := s.copyInto(ctx, s.batch, texts); err != nil {
		return "", err
	}
	var blame strings.Builder
	for i, column := range s.Columns {
		fmt.Fprintf(&blame, "tranche_column := %s; DECLARE tranche_value %s := tranche_row.%s; BEGIN END; ", pq.QuoteLiteral(column.Name), s.types[i], sqldb.Quote(column.Name))
	}
	_, err = s.pour(ctx, pour{
		from:  texts,
		blame: "BEGIN " + blame.String() + "tranche_column := ''; EXCEPTION WHEN " + badData + " THEN NULL; END;",
		// A row's text is read as COPY reads it, where a cast would cut a value short.
		write: func(run string) string {
			return fmt.Sprintf("INSERT INTO %s SELECT (fields).* FROM (SELECT ROW(run.*)::text::%[1]s AS fields FROM %s OFFSET 0) converted", typed, run)
		},
	})
	return typed, err
}

func (s *sifting) appendFrom(ctx context.Context, typed string) error {
	stored, err := s.pour(ctx, pour{from: typed, deferred: s.deferred, write: func(run string) string {
		return s.insertInto() + "SELECT " + sqldb.QuoteAll(s.Names()) + " FROM " + run
	}})
	if err != nil || s.overLimit() {
		return err
	}
	return s.checkCount(ctx, int64(len(s.batch.Lines)-len(s.refused)), stored)
}

// stageFrom probes first, so that a row which a probe refuses holds no key against a later one.
func (s *sifting) stageFrom(ctx context.Context, typed string) error {
	for _, p := range s.probes() {
		var position int64
		var value string
		query := fmt.Sprintf("DELETE FROM %s s WHERE %s RETURNING s.tranche_position, %s", typed, p.broken, p.value())
		err := sqldb.EachRow(ctx, s.Tx.Tx, query, nil, []any{&position, &value}, func() {
			s.refuse(position, p.name, errs.Reject(p.refusal(value), errs.NoItem))
		})
		if err != nil {
			return err
		}
	}
	_, err := s.pour(ctx, pour{from: typed, write: s.intoHelper(s.Stage), deferred: s.deferred})
	return err
}

// mergeFrom is [loader.upsert] for a transaction that runs alone.
func (s *sifting) mergeFrom(ctx context.Context, typed string) error {
	scratch, reset := s.scratchTable()
	if err := s.Tx.ExecAll(ctx, reset); err != nil {
		return err
	}
	if _, err := s.pour(ctx, pour{from: typed, write: s.intoHelper(scratch)}); err != nil {
		return err
	}
	if err := s.Tx.ExecAll(ctx, s.lockKeys(true)); err != nil {
		return err
	}
	if _, _, err := s.dropSuperseded(ctx, scratch, s.batch.Position(0), 0); err != nil {
		return err
	}
	write := s.upsertFrom
	if s.Ordered { // every record is applied, as a run that repeats a key is refused, and so halved
		write = func(run string) string { return s.insertFrom(run) + s.OnConflict() }
	}
	stored, err := s.pour(ctx, pour{from: scratch, write: write, deferred: s.deferred})
	if err == nil && !s.overLimit() {
		err = s.checkUpserted(ctx, scratch, stored)
	}
	if err != nil {
		return err
	}
	return s.Tx.ExecAll(ctx, s.noteKeys(scratch+" HAVING count(*) > 0"))
}

// intoHelper numbers each row as its record's first item, which it is.
func (s *sifting) intoHelper(helper string) func(run string) string {
	return func(run string) string {
		return fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %[2]s, tranche_position, 0 FROM %[4]s",
			helper, sqldb.QuoteAll(s.Names()), sqldb.OrderColumns, run)
	}
}

func (s *sifting) overLimit() bool { return int64(len(s.refused)) > s.limit }

// pour notes what is refused. Each pour has the whole limit, as an earlier one
// may have used it up on later rows.
func (s *sifting) pour(ctx context.Context, p pour) (stored int64, err error) {
	p.limit, p.singly = s.limit, s.singly
	outcome, err := p.run(ctx, s.Tx)
	if err != nil {
		return 0, err
	}
	for _, refused := range outcome.Refused {
		item := sort.Search(len(s.batch.Lines), func(i int) bool { return s.batch.Position(i) >= refused.Position })
		server := &refused.Error
		if sqldb.Classify(server) != sqldb.BadData || s.omittedError(server) != nil {
			return 0, errors.New("a refusal may not be its record's fault")
		}
		s.unplaced = s.unplaced || server.Table == "" && p.blame == ""
		s.refuse(refused.Position, constraintName(server), s.rejection(server, server, s.batch.Lines, item, server.Column))
	}
	return outcome.Stored, nil
}

func (s *sifting) refuse(position int64, constraint string, reason error) {
	if s.refused = append(s.refused, sqldb.Refused{Position: position, Err: reason}); !slices.Contains(s.constraints, constraint) {
		s.constraints = append(s.constraints, constraint)
	}
}
