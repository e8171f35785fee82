package doris

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/record/row"
)

func TestAValueIsSentAsItsColumnTakesItOrRejected(t *testing.T) {
	const rejected = ""
	for described, values := range map[property]map[string]string{
		{Type: "TINYINT"}:                               {"-128": "-128", "128": rejected, "1.5": rejected, `\N`: "null"},
		{Type: "BIGINT", IsNullable: "No"}:              {"9223372036854775807": "9223372036854775807", "9223372036854775808": rejected, `\N`: rejected},
		{Type: "LARGEINT"}:                              {"9223372036854775808": "9223372036854775808", "170141183460469231731687303715884105728": rejected},
		{Type: "DECIMAL64", Precision: "5", Scale: "2"}: {"-999.50": "-999.50", "1000": rejected, "NaN": rejected},
		{Type: "DECIMAL32", Precision: "2", Scale: "2"}: {"0.25": "0.25", "1.00": rejected},
		{Type: "VARCHAR", TypeSQL: "varchar(3)"}:        {`a\t"`: `"a\t\""`, "éé": rejected, "\xff": rejected, "": `""`},
		{Type: "VARCHAR"}:                               {"of any length": `"of any length"`},
		{Type: "BOOLEAN"}:                               {"true": "true"},
		{Type: "DATEV2"}:                                {"2026-01-31": `"2026-01-31"`, "infinity": rejected, "0044-03-15 BC": rejected, "12026-01-31": rejected},
		{Type: "DATETIMEV2"}:                            {"2026-01-31 23:59:00.5": `"2026-01-31 23:59:00.5"`, "2026-01-31 23:59:00+02:00": `"2026-01-31 23:59:00"`, "-infinity": rejected},
		{Type: "ARRAY"}:                                 {`[1,\n 2]`: "[1,2]"},
	} {
		described.Name = "c"
		encode := newEncoder([]column{described.column()}).appendRow
		for value, want := range values {
			got, err := encode(nil, new(row.Line(value)))
			if want == rejected {
				assert.ErrorContains(t, err, `column "c"`, "%s in %s", value, described.Type)
			} else {
				assert.Equal(t, `{"c":`+want+"}\n", string(got), err)
			}
		}
	}
}
