package conformance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/inproc"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// Item is what a [Writer] is given.
type Item struct {
	ID    int
	Value string
}

// Writer is a writer of items, and what it promises.
type Writer struct {
	Writer chunk.Writer[Item]
	// Destination is what it writes to. By default that is the table "items".
	Destination Destination
	// Replaces says that the old items go.
	Replaces bool
	// Upserts says that the last item of an id wins. Only then has the table a
	// key, so that otherwise a repeat shows.
	Upserts bool
	// Atomic says that no item shows before the end.
	Atomic bool
	// Ordered says that the items keep the input's order.
	Ordered bool
}

// A Destination is where a writer's items end up, as its users would see it.
type Destination interface {
	// Reset leaves it with one item.
	Reset(t *testing.T, only Item)
	Items(t *testing.T) []Item
	// BadValue is a value that it cannot take.
	BadValue() string
}

// itemsTable has a key only if one is needed.
type itemsTable struct {
	db  *sqldb.DB
	key string
}

func (i itemsTable) Reset(t *testing.T, only Item) {
	testbed.Exec(t, i.db, fmt.Sprintf(`DROP TABLE IF EXISTS items; CREATE TABLE items (id integer %s, value text CHECK (value <> '%s'));
		INSERT INTO items VALUES (%d, '%s')`, i.key, i.BadValue(), only.ID, only.Value))
}

func (i itemsTable) Items(t *testing.T) []Item {
	return testbed.Query[Item](t, i.db, "SELECT id, value FROM items")
}

func (itemsTable) BadValue() string { return "bad" }

var oldItem = Item{-1, "old"}

// Test runs the writer under a real manager and worker, on the database at url.
func (w Writer) Test(t *testing.T, url string) {
	conn, err := nats.Connect(testbed.NATS(t))
	require.NoError(t, err)
	defer conn.Close()
	repo, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
	require.NoError(t, err)
	defer repo.Close()
	b := &writerBed{Writer: w, db: testbed.Open(t, url), repo: repo, conn: conn}
	if b.Destination == nil {
		table := itemsTable{db: b.db}
		if w.Upserts {
			table.key = "PRIMARY KEY"
		}
		b.Destination = table
	}
	t.Run("crashes", b.crashes)
	t.Run("edited input", b.editedInput)
}

type writerBed struct {
	Writer
	db       *sqldb.DB
	repo     *jobrepo.Repo
	conn     *nats.Conn
	launches int
}

// A run is one launch of the instance that is named after the test.
type run struct {
	input     []Item
	chunkSize int
	skipLimit int
	// process is called for each item, and may end the launch with crash.
	process func(ctx context.Context, item Item, crash func()) error
}

// crashes has bad records throughout, and is interrupted at seeded ones.
func (b *writerBed) crashes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 11))
	input, bad := b.begin(t, 200), []int64{0, 41, 42, 117, 199}
	for _, i := range bad {
		input[i].Value = b.Destination.BadValue()
	}
	traps := []Item{input[50+random.IntN(15)], input[100+random.IntN(15)], input[150+random.IntN(15)]}
	for round, how := range []mishap{cancel, fail, cancel} {
		_, err := b.launch(t, run{input, 1 + random.IntN(12), len(bad), func(ctx context.Context, item Item, crash func()) error {
			if !slices.Contains(traps[round:], item) { // later ones must not commit yet
				return nil
			}
			if how == cancel && item == traps[round] {
				crash()
				<-ctx.Done()
			}
			return errors.New("trapped")
		}})
		require.Error(t, err)
		if b.Atomic {
			require.Equal(t, []Item{oldItem}, b.Destination.Items(t))
		}
	}
	result, err := b.launch(t, run{input: input, chunkSize: 16, skipLimit: len(bad)})
	require.NoError(t, err)
	b.verify(t, input, result)
	assert.Equal(t, bad, testbed.Query[int64](t, b.db, "SELECT position FROM tranche_reject ORDER BY position"))
}

// editedInput leaves a gap before committed records, and then fills it with more
// records than it had, which take the positions that those were written at.
func (b *writerBed) editedInput(t *testing.T) {
	const size = 10
	input := b.begin(t, 6*size)
	trapped := run{input: input, chunkSize: size, process: func(_ context.Context, item Item, _ func()) error {
		if item == input[size] {
			return errors.New("trapped")
		}
		return nil
	}}
	for launches, done := 0, int64(0); done < 5*size; launches++ {
		require.Less(t, launches, 50, "the chunks around a failing one never commit")
		result, err := b.launch(t, trapped)
		require.ErrorContains(t, err, "trapped")
		done = result.Written
	}

	var added []Item
	for _, item := range input {
		added = append(added, Item{item.ID, "added " + item.Value})
	}
	input = slices.Replace(input, size, size+1, added...)
	result, err := b.launch(t, run{input: input, chunkSize: 7})
	require.NoError(t, err)
	b.verify(t, input, result)
}

// begin resets the destination, and returns an input in which ids repeat.
func (b *writerBed) begin(t *testing.T, records int) (input []Item) {
	b.Destination.Reset(t, oldItem)
	random := rand.New(rand.NewPCG(1, uint64(records)))
	for i := range records {
		input = append(input, Item{random.IntN(records / 4), "v" + strconv.Itoa(i)})
	}
	return input
}

func (b *writerBed) verify(t *testing.T, input []Item, result manager.Result) {
	want := slices.DeleteFunc(slices.Clone(input), func(item Item) bool { return item.Value == b.Destination.BadValue() })
	assert.Equal(t, []int64{int64(len(input)), int64(len(want)), int64(len(input) - len(want))}, []int64{result.Read, result.Written, result.Rejected})
	if b.Upserts {
		last := map[int]Item{}
		for _, item := range want {
			last[item.ID] = item
		}
		want = slices.Collect(maps.Values(last))
	}
	if !b.Replaces {
		want = append(want, oldItem)
	}
	assert.ElementsMatch(t, want, b.Destination.Items(t))
	if b.Ordered {
		assert.Equal(t, want, b.Destination.Items(t))
	}
	assert.Empty(t, writertest.Helpers(t, b.db))
}

func (b *writerBed) launch(t *testing.T, r run) (manager.Result, error) {
	ctx, crash := context.WithCancel(t.Context())
	defer crash()
	step := tranche.ChunkStep[Item, Item]{
		Name: "write", Reader: itemList(r.input), Writer: b.Writer.Writer,
		Process: func(ctx context.Context, item Item) (Item, error) {
			if r.process == nil {
				return item, nil
			}
			return item, r.process(ctx, item, crash)
		},
	}
	job := tranche.Job{Name: "conformance", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
	b.launches++
	namespace, quiet := "n"+strconv.Itoa(b.launches), slog.New(slog.DiscardHandler)
	w, err := worker.New(worker.Config{Repo: b.repo, NATS: b.conn, Namespace: namespace, Logger: quiet, Jobs: []tranche.Job{job}, Concurrency: 4})
	require.NoError(t, err)
	m, err := manager.New(manager.Config{
		Repo: b.repo, NATS: b.conn, Namespace: namespace, Logger: quiet, Job: job, RunID: t.Name(),
		// No retries, so that a deadlock fails the test.
		Tuning: manager.Tuning{
			ChunkSize: r.chunkSize, SkipLimit: strconv.Itoa(r.skipLimit), RetryLimit: -1,
			CheckpointInterval: 20 * time.Millisecond, StallTimeout: 30 * time.Second,
		},
	})
	require.NoError(t, err)
	return inproc.Run(ctx, m, w)
}

type itemList []Item

func (l itemList) Read(_ context.Context, feed *chunk.Feed[Item]) error {
	for _, item := range l {
		if err := feed.Item(item); err != nil {
			return err
		}
	}
	return nil
}
