package recipes

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/wait"
)

// everyTable is one statement, and so sees one state of the database.
const everyTable = `
	SELECT 'customers,' || id || ',' || name FROM customers UNION ALL
	SELECT 'orders,' || id || ',' || customer_id || ',' || cents FROM orders UNION ALL
	SELECT 'order_lines,' || order_id || ',' || line || ',' || sku || ',' || cents FROM order_lines UNION ALL
	SELECT 'credits,' || order_id || ',' || cents FROM credits`

func together(s *site) {
	export := func(day string) (rows []string) {
		for _, table := range []string{"customers", "orders", "order_lines", "credits"} {
			for _, record := range s.records(day, table+".csv") {
				rows = append(rows, table+","+record)
			}
		}
		slices.Sort(rows)
		return rows
	}
	var published []string
	// night runs the job while a reader watches, who may see only the old rows or the new.
	night := func(name string, want []string, kills ...kill) result {
		s.t.Helper()
		allowed := [][]string{published, want}
		s.beforeKill = func() { require.Contains(s.t, allowed, s.rows(s.db, everyTable)) }
		stop := s.watch(everyTable)
		r, _ := s.run(name, "nightly", kills...)
		for _, seen := range stop() {
			require.Contains(s.t, allowed, seen)
		}
		s.holds(everyTable, want)
		published = want
		return r
	}

	s.play(s.advance("Monday", "tranche run schema.yaml"))
	night("Monday", export("monday"), at(opening, 3))
	night("Tuesday", export("tuesday"), at(midChunk, 6), at(finishing, 2), justAfter(finishing, 4))

	r := night("Wednesday", published, workerAtChunk(5))
	assert.Contains(s.t, r.Error, "a check returned 6 rows")
	night("Wednesday", export("wednesday"), at(finishing, 1))

	r = night("Thursday", published)
	assert.Contains(s.t, r.Error, "credits: the input has no records")
	night("Thursday", export("thursday"), at(completing, 1))
}

// watch repeats a query until stop is called, which returns each answer that differed from the last.
func (s *site) watch(query string) (stop func() [][]string) {
	answers := [][]string{s.rows(s.db, query)}
	watching, cancel := context.WithCancel(s.t.Context())
	var reader errgroup.Group
	reader.Go(func() error {
		for wait.Sleep(watching, 25*time.Millisecond) {
			rows, err := queryRows(s.t.Context(), s.db, query)
			if err != nil {
				return err
			}
			if !slices.Equal(rows, answers[len(answers)-1]) {
				answers = append(answers, rows)
			}
		}
		return nil
	})
	return func() [][]string {
		cancel()
		require.NoError(s.t, reader.Wait())
		return answers
	}
}
