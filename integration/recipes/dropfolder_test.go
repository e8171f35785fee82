package recipes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dropFolder(s *site) {
	const orders = `SELECT source, source_line, id, day, sku, cents FROM orders`
	sent := func(files ...string) (rows []string) {
		for _, file := range files {
			for i, record := range s.records("sent", file) {
				rows = append(rows, fmt.Sprintf("%s,%d,%s", file, i+2, record))
			}
		}
		return rows
	}

	s.run("Monday", "nightly", at(logging, 1), at(midChunk, 3), at(afterMove, 1))
	want := sent("north-0303.csv", "south-0303.csv")
	s.holds(orders, want)
	s.hasFiles("incoming")

	s.run("Tuesday", "nightly", at(afterMove, 1), justAfter(beforeMove, 1))
	want = append(want, sent("north-0304.csv")...)
	s.holds(orders, want)
	s.hasFiles("incoming", "south-0304.csv")

	r, _ := s.run("Wednesday", "nightly", at(launching, 2), workerAtChunk(2))
	assert.Contains(s.t, r.Error, "north-0305.csv line 25")
	want = append(want, sent("east-0305.csv", "south-0305.csv")...)
	s.holds(orders+` WHERE source <> 'north-0305.csv'`, slices.Concat(want, sent("south-0304.csv")[:20]))
	assert.Subset(s.t, slices.Delete(sent("north-0305.csv"), 23, 24), s.rows(s.db, orders+` WHERE source = 'north-0305.csv'`))
	s.hasFiles("incoming", "north-0305.csv")

	s.run("Thursday", "nightly", justAfter(finishing, 1), at(midChunk, 2))
	want = append(want, sent("south-0304.csv", "north-0305.csv")...)
	s.holds(orders, want)

	s.run("Friday", "nightly", justAfter(opening, 1), at(completing, 1))
	for i := range want {
		want[i] += ","
	}
	want = append(want, sent("north-0307.csv")...)
	const withCoupons = `SELECT source, source_line, id, day, sku, cents, coupon FROM orders`
	s.holds(withCoupons, want)

	r, _ = s.run("Saturday", "nightly")
	assert.NotEmpty(s.t, r.Skipped)
	s.holds(withCoupons, want)
	s.hasFiles("incoming")
	s.hasFiles("done", "east-0305.csv", "north-0303-again.csv", "north-0303.csv", "north-0304.csv", "north-0305.csv", "north-0307.csv",
		"south-0303.csv", "south-0303.csv.gz", "south-0304.2.csv", "south-0304.csv", "south-0305.csv")
	assert.Equal(s.t, s.records("sent/south-0304.csv"), s.records("done/south-0304.2.csv"))
}

// hasFiles requires a folder to hold just these.
func (s *site) hasFiles(folder string, want ...string) {
	s.t.Helper()
	entries, err := os.ReadDir(filepath.Join(s.dir, folder))
	require.NoError(s.t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	require.Equal(s.t, want, names, folder)
}
