package source_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/testutil/connectortest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

// bytesOnly is a Scanner that was written for lib/pq.
type bytesOnly string

func (b *bytesOnly) Scan(source any) error {
	text, ok := source.([]byte)
	if *b = bytesOnly(text); !ok {
		return assert.AnError
	}
	return nil
}

type pgtypes struct {
	ID      pgtype.Int8
	Amount  pgtype.Numeric
	Whole   *pgtype.Numeric
	Token   pgtype.UUID
	At      pgtype.Timestamptz
	Wall    pgtype.Timestamp
	Day     pgtype.Date
	Clock   pgtype.Time
	Span    pgtype.Interval
	Ratio   pgtype.Float8
	Note    pgtype.Text
	Spot    pgtype.Point
	Grid    pgtype.Array[pgtype.Int4]
	Moods   pgtype.Array[string]
	Prices  pgtype.FlatArray[pgtype.Numeric]
	Counts  []int
	Band    pgtype.Range[pgtype.Numeric]
	Stay    pgtype.Range[time.Time]
	Days    pgtype.Range[pgtype.Date]
	Slots   pgtype.Multirange[pgtype.Range[pgtype.Int4]]
	Doc     json.RawMessage
	Address *bytesOnly
}

const pgtypesTables = `
CREATE TYPE mood AS ENUM ('sad', 'o, k');
CREATE TABLE original (id bigint PRIMARY KEY, amount numeric, whole bigint, token uuid, at timestamptz, wall timestamp, day date, clock time,
	span interval, ratio float8, note text, spot point, grid int[], moods mood[], prices numeric[], counts int[],
	band numrange, stay tstzrange, days daterange, slots int4multirange, doc jsonb, address inet);
CREATE TABLE by_table (LIKE original); CREATE TABLE by_sql (id bigint, amount numeric, span interval, grid int[], band numrange);
INSERT INTO original VALUES
	(1, 123456789012345678901234567890.10, 9007199254740993, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2026-01-31 23:59:00.000001+05:30',
		'2026-01-31 23:59:00.5', '2026-01-31', '23:59:59.999999', '1 year -2 mons 3 days -04:05:06.000007', 0.1, e'a\tb\\', '(1.5,-2)',
		'[0:1][2:3]={{1,NULL},{3,4}}', '{sad,"o, k"}', '{1.10,NULL,-0.000}', '{1,2}',
		'(1.50,2.5]', '["2026-01-31 10:00:00.000001+02",)', '[2026-01-01,infinity)', '{[1,3),[7,9)}', '{"a": [1.10, "\\"]}', '10.0.0.1/8'),
	(2, 'NaN', -1, NULL, 'infinity', '-infinity', '0044-03-15 BC', '24:00', '-00:00:00.000001', '-Infinity', '', NULL,
		'{}', '{}', '{}', '{}', 'empty', '(,)', 'empty', '{}', 'null', NULL),
	(3, 0.00, 1000, NULL, '0044-03-15 12:00+00 BC', '10000-01-01', 'infinity', '00:00', '-1 years -2 mons +1000:00', 1e300, NULL, NULL,
		NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO original (id) VALUES (4)`

func copyJob[T any](step tranche.ChunkStep[T, T]) tranche.Job {
	step.Name = "copy"
	return tranche.Job{Name: "copy", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
}

func TestPgtypesAreCopiedExactly(t *testing.T) {
	for _, driver := range []string{"pq", "pgx"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			result := tranchetest.Run(t, tranchetest.Config{
				Database: testbed.Postgres,
				Repo:     func(url string) jobrepo.Config { return jobrepo.Config{Connector: connectortest.Kinds[driver](t, url)} },
				Setup:    func(_ testing.TB, db *sqlx.DB) { db.MustExec(pgtypesTables) },
				Job: copyJob(tranche.ChunkStep[pgtypes, pgtypes]{
					Reader: source.Query[pgtypes]{Table: "original"},
					Writer: sink.All[pgtypes]{
						sink.Table[pgtypes]{Name: "by_table"},
						sink.SQL[pgtypes]{Statement: "INSERT INTO by_sql VALUES (:id, :amount, :span, :grid, :band)"},
					},
				}),
			})
			rows := func(query string) (texts []string) {
				require.NoError(t, result.DB.Select(&texts, "SELECT r::text FROM ("+query+") r ORDER BY id"))
				return texts
			}
			assert.Equal(t, rows("TABLE original"), rows("TABLE by_table"))
			assert.Equal(t, rows("SELECT id, amount, span, grid, band FROM original"), rows("TABLE by_sql"))
		})
	}
}

type sealed struct{ value any }

func (s *sealed) Scan(source any) error { s.value = source; return nil }

func TestAScannerThatCannotBeSentIsRefused(t *testing.T) {
	type item struct{ Amount sealed }
	job := copyJob(tranche.ChunkStep[item, item]{Reader: source.Query[item]{Table: "t"}, Writer: sink.SQL[item]{Statement: "SELECT 1"}})
	_, err := tranchetest.New(t, tranchetest.Config{Job: job}).Run(t.Context())
	assert.ErrorContains(t, err, "field Amount holds a source_test.sealed, whose field value is not exported; give that type MarshalText and UnmarshalText")
}

// token takes 32 digits, or any 16 bytes, as UUIDs do.
type token string

func (k *token) Scan(source any) error {
	if raw, ok := source.([]byte); ok && len(raw) == 16 {
		*k = token(raw)
		return nil
	}
	return fmt.Errorf("invalid length %d", len(fmt.Sprint(source)))
}

// strictOnText ignores what is not a string.
type strictOnText string

func (*strictOnText) Scan(source any) error {
	if _, ok := source.(string); ok {
		return errors.New("invalid status")
	}
	return nil
}

func scanOfJunk[T any](t *testing.T) error {
	type item struct {
		ID   int
		Junk T
	}
	_, err := tranchetest.New(t, tranchetest.Config{Job: copyJob(tranche.ChunkStep[item, item]{
		Reader: source.Query[item]{SQL: "SELECT 1 AS id, 'sixteen letters.' AS junk", Key: []string{"id"}},
		Writer: sink.SQL[item]{Statement: "SELECT :id"},
	})}).Run(t.Context())
	return err
}

func TestAValueThatAScannerRefusesIsNotOfferedInAnotherForm(t *testing.T) {
	t.Parallel()
	assert.ErrorContains(t, scanOfJunk[token](t), "invalid length 16")
	assert.ErrorContains(t, scanOfJunk[strictOnText](t), "invalid status")
}
