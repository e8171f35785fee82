package recipes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
)

// Rows are compared as lines of CSV. No value of the examples needs quotes.

// records returns the lines of one of the example's files, without its header.
func (s *site) records(path ...string) []string {
	text := readFile(s.t, append([]string{s.dir}, path...)...)
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")[1:]
}

func (s *site) rows(db *sqldb.DB, query string) []string {
	s.t.Helper()
	rows, err := queryRows(s.t.Context(), db, query)
	require.NoError(s.t, err, query)
	return rows
}

// holds requires a query of the target to return just these rows, each as often.
func (s *site) holds(query string, want []string) {
	s.t.Helper()
	require.Equal(s.t, slices.Sorted(slices.Values(want)), s.rows(s.db, query), query)
}

// mirrors requires the target's tables to have the rows of the source's.
func (s *site) mirrors(source *sqldb.DB, tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		want := s.rows(source, "SELECT * FROM "+table)
		require.NotEmpty(s.t, want)
		s.holds("SELECT * FROM "+table, want)
	}
}

// queryRows sorts them.
func queryRows(ctx context.Context, db *sqldb.DB, query string) (lines []string, err error) {
	rows, err := db.Pool().QueryxContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		values, err := rows.SliceScan()
		if err != nil {
			return nil, err
		}
		fields := make([]string, len(values))
		for i, value := range values {
			fields[i] = field(value)
		}
		lines = append(lines, strings.Join(fields, ","))
	}
	slices.Sort(lines)
	return lines, rows.Err()
}

func field(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []byte:
		return string(value)
	case time.Time:
		return strings.TrimSuffix(value.Format(time.DateTime), " 00:00:00")
	}
	return fmt.Sprint(value)
}
