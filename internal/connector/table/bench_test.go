package table_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

// One operation is a batch of 3,000 generated customers, about a default chunk.
func BenchmarkWrite(b *testing.B) {
	for name, database := range map[string]func(testing.TB) string{"postgres": testbed.Postgres, "sqlite": testbed.SQLite} {
		for _, mode := range []table.Mode{table.Append, table.Upsert} {
			b.Run(name+"/"+mode.String(), func(b *testing.B) {
				w := writer(mode, false, "id:integer", "a", "b", "c", "d", "e", "f", "g", "h", "i", "day:date", "j")
				w.Key = []string{"id"}
				step := writertest.Start[row.Line](b, writertest.Open(b, database(b)), w)
				batch := make([]row.Line, 3000)
				for b.Loop() {
					first := step.Control.Committed
					for i := range batch {
						batch[i] = fmt.Appendf(batch[i][:0], "%d\tDD37Cf93aecA6Dc\tFirst\tLast\tExample Group\tExampleton\tChile\t229.077.5154\t"+
							"397.884.0519x718\tsomeone@example.com\t2020-08-24\thttp://www.example.com/", first+int64(i))
					}
					require.NoError(b, step.Write(first, batch...))
				}
			})
		}
	}
}
