package compat

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// The fixtures were made by the jobs and the data in this file, so it may be
// added to but not changed.

const records, inputName = 100, "input.csv"

type entry struct {
	ID     int64     `db:"id"`
	Owner  string    `db:"owner"`
	Amount int64     `db:"amount"`
	Day    time.Time `db:"day"`
	Ratio  float64   `db:"ratio"`
	Note   *string   `db:"note"`
}

// entryOf makes up a record. Owners recur, so that an upsert has to choose.
func entryOf(id int64) entry {
	return entry{ID: id, Owner: fmt.Sprintf("Zoë, no. %d", id%47), Amount: id * id, Day: time.Date(2025, 1, int(id), 0, 0, 0, 0, time.UTC), Ratio: float64(id) / 4}
}

// bad records lie before the watermark, in an unfolded chunk, and in the rest.
func bad(id int64) bool { return id == 5 || id == 75 || id == 95 }

func inputFile() []byte {
	file := []byte("Id,Owner,Amount,Day\n")
	for id := int64(1); id <= records; id++ {
		e := entryOf(id)
		amount := fmt.Sprint(e.Amount)
		if bad(id) {
			amount = "unknown"
		}
		file = fmt.Appendf(file, "%d,\"%s\",%s,%s\n", id, e.Owner, amount, e.Day.Format(time.DateOnly))
	}
	return file
}

func startingTables() string {
	script := []string{`
		CREATE TABLE appended (id bigint, owner text, amount bigint, day date);
		CREATE TABLE upserted (id bigint, owner text PRIMARY KEY, amount bigint, day date);
		CREATE TABLE swapped (id bigint, owner text, amount bigint, day date);
		INSERT INTO swapped VALUES (0, 'to be replaced', 0, NULL);
		CREATE TABLE numbers (id bigint PRIMARY KEY)`}
	for id := 1; id <= records; id++ {
		script = append(script, fmt.Sprintf("INSERT INTO numbers VALUES (%d)", id))
	}
	return strings.Join(script, ";\n")
}

func jobOf[In any](name string, reader chunk.Reader[In], process func(In) entry) tranche.Job {
	return tranche.Job{Name: name, Version: "1", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[In, entry]{
			Name: "enter", Reader: reader, Writer: sink.Table[entry]{Name: name},
			Process: func(_ context.Context, in In) (entry, error) {
				e := process(in)
				if bad(e.ID) {
					return e, chunk.Reject(errors.New("the amount is unknown"))
				}
				return e, nil
			},
		}}, nil
	}}
}

func allJobs() []tranche.Job {
	typed := source.Func[entry](func(_ context.Context, emit func(entry) error) error {
		for id := int64(1); id <= records; id++ {
			if err := emit(entryOf(id)); err != nil {
				return err
			}
		}
		return nil
	})
	type number struct {
		ID int64 `db:"id"`
	}
	return append(jobs.Jobs(), namedJob(typed),
		jobOf("typed", typed, func(e entry) entry { return e }),
		jobOf("keyed", source.Query[number]{Table: "numbers"}, func(n number) entry { return entryOf(n.ID) }))
}

// spans is a chunk.Partitioner. It gives a header for every ten records, so that each ten
// commit by themselves.
type spans struct {
	chunk.Reader[entry]
	failAt int64
}

func (spans) Partitions(context.Context) ([]string, error) {
	return []string{"1-30", "31-60", "61-100"}, nil
}

func (s spans) ReadPartition(_ context.Context, name string, feed *chunk.Feed[entry]) error {
	var id, last int64
	_, err := fmt.Sscanf(name, "%d-%d", &id, &last)
	for ; id <= last && err == nil; id++ {
		if id == s.failAt {
			return errors.New("the source is down")
		}
		if id%10 == 1 {
			err = feed.Header(chunk.Header{Source: name, Bytes: []byte("entries")})
		}
		err = errors.Join(err, feed.Item(entryOf(id)))
	}
	return err
}

func namedJob(whole chunk.Reader[entry]) tranche.Job {
	return tranche.Job{
		Name: "named", Version: "1", Params: []tranche.Param{{Name: "fail-at", Type: tranche.Int, Role: tranche.Tuning}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			return jobOf("named", spans{whole, p.Int("fail-at")}, func(e entry) entry { return e }).Steps(p)
		},
	}
}

// A launch is one instance in the fixtures. It writes to the table of its name.
type launch struct {
	name, job string
	params    map[string]string
}

func launches(folder string) []launch {
	file := filepath.Join(folder, inputName)
	return []launch{
		{"appended", "load", map[string]string{"file": file, "table": "appended"}},
		{"upserted", "load", map[string]string{"file": file, "table": "upserted", "mode": "upsert"}},
		{"swapped", "load", map[string]string{"file": file, "table": "swapped", "mode": "truncate", "atomic": "true"}},
		{"typed", "typed", nil},
		{"keyed", "keyed", nil},
	}
}
