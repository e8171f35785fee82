package doris_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/ext/doris"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/fakedoris"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
)

type Visit struct {
	Page string
	At   time.Time `db:"visited_at"`
}

type visits struct{}

func (visits) Read(_ context.Context, feed *chunk.Feed[Visit]) error {
	return feed.Item(Visit{"/prices", time.Date(2026, 1, 31, 23, 59, 0, 0, time.UTC)})
}

func ExampleTable() {
	job := tranche.Job{
		Name:   "visits",
		Params: []tranche.Param{{Name: "doris", Role: tranche.Secret}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			writer := doris.Table[Visit]{URL: p.String("doris"), Name: "visits"}
			return []tranche.Step{tranche.ChunkStep[Visit, Visit]{Name: "send", Reader: visits{}, Writer: writer}}, nil
		},
	}

	// A program would call cli.Main(job), and have a real server.
	server, _ := fakedoris.Start(context.Background(), 0)
	defer server.Close()
	table := fakedoris.NewMemory("Page STRING", "visited_at DATETIMEV2", "country STRING")
	server.Create("visits", table)
	folder, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(folder) }()
	app := cli.App{Jobs: []tranche.Job{job}, Stdout: io.Discard, Stderr: io.Discard}
	code := app.Run(context.Background(), []string{"run", "visits", "doris=" + server.URL(), "--db", filepath.Join(folder, "ledger.db")})

	fmt.Println(code, table.Lines())
	// Output: 0 [{"Page":"/prices","visited_at":"2026-01-31 23:59:00"}]
}

type item = conformance.Item

type destination struct {
	server *fakedoris.Server
	table  *fakedoris.Memory
}

func (d *destination) Reset(_ *testing.T, only item) {
	d.table = fakedoris.NewMemory("id INT", "value VARCHAR(20)")
	d.table.Add(fmt.Appendf(nil, `{"id":%d,"value":%q}`, only.ID, only.Value))
	d.server.Create("items", d.table)
	d.server.Plan(fakedoris.CommitThenDrop, fakedoris.Abort, fakedoris.NoFault, fakedoris.CommitThenFail)
}

// Items has the old one last, as the suite does.
func (d *destination) Items(t *testing.T) (items []item) {
	for _, line := range d.table.Lines() {
		items = append(items, item{})
		require.NoError(t, json.Unmarshal([]byte(line), &items[len(items)-1]))
	}
	return append(items[1:], items[0])
}

func (*destination) BadValue() string { return "longer than twenty bytes" }

func TestConformance(t *testing.T) {
	for name, wrap := range map[string]func(doris.Table[item]) chunk.Writer[item]{
		"alone": func(w doris.Table[item]) chunk.Writer[item] { return w },
		"among others": func(w doris.Table[item]) chunk.Writer[item] {
			return sink.All[item]{sink.Table[item]{Name: "twin"}, w, doris.Table[item]{URL: w.URL, Name: "twin"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testbed.EachDatabase(t, func(t *testing.T, url string) {
				t.Parallel()
				server := fakedoris.With(t, "twin", fakedoris.NewMemory("id INT", "value STRING"))
				writer := wrap(doris.Table[item]{URL: server.URL() + "&batch-size=1kB", Name: "items"})
				conformance.Writer{Writer: writer, Destination: &destination{server: server}, Ordered: true}.Test(t, url)
			})
		})
	}
}
