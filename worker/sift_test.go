package worker_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/relay"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
)

type part struct {
	ID     int     `db:"id"`
	Parent int     `db:"parent"`
	Code   string  `db:"code"`
	Found  *string `db:"found"` // the name of a variable in PL/pgSQL
	Size   int     `db:"size"`
	Span   string  `db:"span"`
}

const (
	partCount  = 40
	partsTable = `
		DROP TABLE IF EXISTS parts, parents, audit;
		CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1);
		CREATE TABLE audit (id int);
		CREATE TABLE parts (n serial, id int PRIMARY KEY, parent int CONSTRAINT up REFERENCES parents, code varchar(4),
			found text NOT NULL CHECK (found <> 'bad'), size small, span int4range);
		INSERT INTO parts (id, code, found) VALUES (-1, 'old', 'old');
		CREATE OR REPLACE FUNCTION judge() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO audit VALUES (NEW.id);
			IF NEW.size = 13 THEN RAISE 'part % is unlucky', NEW.id USING DETAIL = 'Ask why.'; END IF;
			IF NEW.size = 14 THEN RETURN NULL; END IF;
			NEW.found := coalesce(NEW.found, 'mended');
			RETURN NEW;
		END $$;`
)

// faultyPart returns a part with a fault of one kind, or none.
func faultyPart(n, fault int) part {
	p := part{ID: n, Parent: 1, Code: fmt.Sprint(n), Found: new("'a\\b\t(\"c\", é)"), Span: fmt.Sprintf("[%d,%[1]d]", n)}
	switch fault {
	case 1, 20:
		p.Found = new("bad")
	case 2, 13, 25:
		p.ID = n - 1
	case 4:
		p.Found = nil
	case 5:
		p.Parent = 2
	case 8:
		p.Code = "too long"
	case 9:
		p.Size = 100
	case 11:
		p.Span = "(no range"
	case 15:
		p.Span = fmt.Sprintf("[%d,%d]", n-1, n)
	case 17:
		p.Size = 13
	case 18:
		p.Size = 14
	case 22:
		p.ID = -1
	case 28:
		p.Code = fmt.Sprint(n - 1)
	case 31: // frees a code
		p.ID = n - 1
	case 32:
		p.Code = fmt.Sprint(n - 2)
	case 35:
		p.ID, p.Parent = n-1, 2
	case 39:
		p.Code, p.Found = "", new("")
	case 41:
		p.ID, p.Code, p.Found = n-1, "twin", nil
	case 42:
		p.Code, p.Found = "twin", nil
	case 43:
		p.ID, p.Code = n-1, "twin"
	case 44:
		p.Code = "TWIN"
	case 45:
		p.ID, p.Code = n-1, "tw"
	case 46:
		p.Code = "tw "
	}
	return p
}

// loaded is what a load of the parts has left.
type loaded struct {
	rows, audit, rejects []string
	failure              string
	// gaveUp says that a sifting failed, and left its chunk to bisection.
	gaveUp bool
}

// partsRig loads parts, one chunk at a time, and counts its round trips.
type partsRig struct {
	*enginetest.Rig
	t                *testing.T
	relay            *relay.Relay
	loads, chunkSize int
	// order is that of the rows, if not that in which they came.
	order string
	// faults gives the kind of fault of each part.
	faults func(n int) int
}

func newPartsRig(t *testing.T) *partsRig {
	t.Parallel()
	counter, err := relay.Start(context.Background(), testbed.Postgres(t), 0)
	require.NoError(t, err)
	t.Cleanup(counter.Close)
	r := &partsRig{Rig: enginetest.New(t, counter.URL()), t: t, relay: counter, chunkSize: 10_000, faults: func(n int) int { return n % 40 }}
	testbed.Exec(t, r.DB, `CREATE DOMAIN small AS int CHECK (VALUE < 100)`)
	return r
}

func (r *partsRig) load(ddl string, count int, writer chunk.Writer[part], skipLimit string) (l loaded, roundTrips int) {
	testbed.Exec(r.t, r.DB, partsTable+ddl)
	r.loads++
	job := tranche.Job{Name: fmt.Sprint("parts", r.loads), Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[int, part]{
			Name: "load", ChunkSize: r.chunkSize, Reader: enginetest.Numbers(count), Writer: writer,
			Process: func(_ context.Context, n int) (part, error) { return faultyPart(n, r.faults(n)), nil },
		}}, nil
	}}
	var log bytes.Buffer
	r.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	before := r.relay.RoundTrips()
	_, err := r.Run(job, tuning{SkipLimit: skipLimit, Window: 1})
	if roundTrips = r.relay.RoundTrips() - before; err != nil {
		l.failure = err.Error()
	}
	l.gaveUp = strings.Contains(log.String(), "in pieces")
	order := cmp.Or(r.order, "n")
	l.rows = testbed.Query[string](r.t, r.DB, `SELECT (id, parent, code, found, size, span)::text FROM parts ORDER BY `+order)
	l.audit = testbed.Query[string](r.t, r.DB, `SELECT DISTINCT id::text FROM audit ORDER BY 1`)
	// Each attempt uses up serial numbers.
	l.rejects = testbed.Query[string](r.t, r.DB, `SELECT line || ': ' || regexp_replace(reason, 'contains \(\d+', 'contains (n')
		FROM tranche_reject WHERE epoch = (SELECT max(epoch) FROM tranche_step) ORDER BY line`)
	return l, roundTrips
}

// A table that may not be its step's only writer is bisected.
func TestSiftingRejectsWhatBisectionDoes(t *testing.T) {
	const (
		unique    = `ALTER TABLE parts ADD UNIQUE (code);`
		exclusion = `ALTER TABLE parts ADD EXCLUDE USING gist (span WITH &&);`
		trigger   = `CREATE TRIGGER judge BEFORE INSERT ON parts FOR EACH ROW EXECUTE FUNCTION judge();`
		deferred  = `ALTER TABLE parts ALTER CONSTRAINT up DEFERRABLE INITIALLY DEFERRED;`
	)
	r := newPartsRig(t)
	for _, c := range []struct {
		name, ddl, skipLimit, failure string
		table                         sink.Table[part]
		gaveUp                        bool
	}{
		{name: "append", ddl: unique + exclusion},
		{name: "truncate", ddl: trigger + deferred, table: sink.Table[part]{Mode: sink.Truncate}},
		{name: "upsert", ddl: trigger, table: sink.Table[part]{Mode: sink.Upsert}},
		{name: "upsert in order", ddl: unique + deferred, table: sink.Table[part]{Mode: sink.Upsert}},
		{name: "atomic", ddl: unique, table: sink.Table[part]{Atomic: true}},
		{name: "over the limit", skipLimit: "2", failure: "line 5"},
		{name: "a rule", ddl: `CREATE RULE never AS ON INSERT TO parts DO INSTEAD NOTHING`, gaveUp: true},
		{name: "a default", ddl: `ALTER TABLE parts ADD lot varchar(1), ALTER lot SET DEFAULT current_user`, failure: "cannot take its default", gaveUp: true},
	} {
		if c.table.Name, r.order = "parts", ""; c.table.Mode == sink.Upsert {
			r.order = "id"
		}
		r.faults = func(n int) int {
			switch {
			case n == 35 && c.table.Atomic, // either of its two reasons may be given
				n == 11 && c.failure != "": // it hides from the first write that the table can sift
				return 0
			}
			return n
		}
		limit := cmp.Or(c.skipLimit, "100")
		want, _ := r.load(c.ddl, partCount, sink.All[part]{c.table}, limit)
		got, _ := r.load(c.ddl, partCount, c.table, limit)
		want.gaveUp = c.gaveUp
		assert.Equal(t, want, got, c.name)
		assert.Equal(t, c.failure == "", got.failure == "", "%s: %s", c.name, got.failure)
		assert.Contains(t, got.failure, c.failure, c.name)
	}
}

// After the first chunk, a query finds the records that break the same constraints.
func TestScreeningRejectsWhatBisectionDoes(t *testing.T) {
	r := newPartsRig(t)
	r.chunkSize = 20
	r.faults = func(n int) int {
		if fault, ok := map[int]int{
			// A twin that is refused leaves its key to the next.
			61: 1, 62: 2,
			// Other constraints come into it.
			85: 5, 86: 2, 110: 5, 111: 2, 130: 8, 175: 5,
		}[n]; ok {
			return fault
		}
		return map[int]int{3: 1, 7: 2, 9: 4, 11: 22, 15: 1}[n%20]
	}
	for _, table := range []sink.Table[part]{{Name: "parts"}, {Name: "parts", Atomic: true}} {
		want, _ := r.load("", 200, sink.All[part]{table}, "100")
		got, _ := r.load("", 200, table, "100")
		assert.Equal(t, want, got, "%+v", table)
	}
	// A wrong suspect keeps its key from a later twin that only the index takes for one.
	for fault, ddl := range map[int]string{
		41: `ALTER TABLE parts ALTER found DROP NOT NULL, ADD UNIQUE NULLS NOT DISTINCT (code, found)`,
		43: `CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false); CREATE UNIQUE INDEX ON parts (code COLLATE caseless)`,
		45: `CREATE UNIQUE INDEX ON parts (code bpchar_ops)`,
	} {
		r.faults = func(n int) int {
			return cmp.Or(map[int]int{53: 1, 54: fault, 55: fault + 1}[n], map[int]int{3: 1, 7: 2, 9: 28}[n%20])
		}
		r.load(ddl, 60, sink.Table[part]{Name: "parts"}, "100")
		assert.Equal(t, []int{53}, testbed.Query[int](t, r.DB, `SELECT id FROM parts WHERE code ILIKE 'tw%'`), ddl)
	}
	// Nor may it lose that key to a later twin under an index that has refused nothing yet.
	r.faults = func(n int) int { return cmp.Or(map[int]int{53: 1, 54: 2, 56: 32}[n], map[int]int{3: 1, 7: 2}[n%20]) }
	r.load(`CREATE UNIQUE INDEX ON parts (code)`, 60, sink.Table[part]{Name: "parts"}, "100")
	assert.Equal(t, []int{53}, testbed.Query[int](t, r.DB, `SELECT id FROM parts WHERE code = '54'`))
	// Only a pour of a whole chunk uses up more numbers than a row each.
	r.faults = func(n int) int { return map[int]int{3: 1, 7: 2, 9: 4, 11: 22, 15: 5}[n%20] }
	r.load("", 100, sink.Table[part]{Name: "parts"}, "100")
	assert.Equal(t, 20-5, testbed.Get[int](t, r.DB, `SELECT max(n) - min(n) + 1 FROM parts WHERE id > 80`))
}

func TestStagingRejectsOnlyAKeyThatTheIndexWouldRefuse(t *testing.T) {
	r := newPartsRig(t)
	r.faults = func(n int) int { return map[int]int{2: 44}[n] }
	testbed.Exec(t, r.DB, `CREATE EXTENSION citext; CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`)
	for _, c := range []struct {
		column, key, old string
		rejects          int
	}{
		{"citext", "code text_ops", "twin", 0},
		{"text COLLATE caseless", `code COLLATE "C"`, "twin", 0},
		{"citext", "code DESC", "twin", 1},
		{"text COLLATE caseless", "code", "twin", 1},
		{"varchar", `code COLLATE "C" text_pattern_ops`, "TWIN", 1},
	} {
		ddl := fmt.Sprintf(`ALTER TABLE parts ALTER code TYPE %s; CREATE UNIQUE INDEX ON parts (%s); UPDATE parts SET code = '%s'`, c.column, c.key, c.old)
		got, _ := r.load(ddl, 2, sink.Table[part]{Name: "parts", Atomic: true}, "1")
		assert.Empty(t, got.failure, c)
		assert.Len(t, got.rejects, c.rejects, c)
	}
}

// audited is a user's writer around a table.
type audited struct{ sink.Table[part] }

func (a audited) Write(ctx context.Context, batch *chunk.Batch[part]) error {
	if err := a.Table.Write(ctx, batch); err != nil {
		return err
	}
	return audit(ctx, batch)
}

func audit(ctx context.Context, batch *chunk.Batch[part]) (err error) {
	for i := 0; i < len(batch.Items) && err == nil; i++ {
		_, err = batch.Tx.ExecContext(ctx, `INSERT INTO audit VALUES ($1)`, batch.Items[i].ID)
	}
	return err
}

func TestNoOtherWriterKeepsARecordThatATableRefuses(t *testing.T) {
	r := newPartsRig(t)
	r.faults = func(n int) int { return map[int]int{2: 1}[n] }
	table := sink.Table[part]{Name: "parts"}
	for _, writer := range []chunk.Writer[part]{audited{table}, sink.All[part]{table, sink.Func[part](audit)}} {
		got, _ := r.load("", 3, writer, "1")
		assert.Equal(t, []string{"1", "3"}, got.audit, "%T", writer)
	}
}

func TestRoundTripsDoNotGrowWithRefusals(t *testing.T) {
	r := newPartsRig(t)
	for _, table := range []sink.Table[part]{{Name: "parts"}, {Name: "parts", Mode: sink.Upsert}, {Name: "parts", Atomic: true}} {
		few, fewTrips := r.load("", 40, table, "50%")
		many, manyTrips := r.load("", 2000, table, "50%")
		require.Empty(t, many.failure)
		// Timers add a few. Bisection adds more than ten for each refusal.
		assert.Less(t, manyTrips-fewTrips, len(many.rejects)-len(few.rejects), "%+v", table)
	}
}
