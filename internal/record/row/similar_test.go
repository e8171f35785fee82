package row_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/record/row"
)

func TestSimilar(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"order orders", "box boxes", "city cities", "custmers customers", "cutsomers customers", "kustomers customers", "Orders orders",
			"orderitems order_items", "order_item order_items", "orders_items order_items", "sale_2024 sales_2024", "größen grösen",
		},
		false: {
			"sales_2024 sales_2025", "orders orders2", "sales_2024 sale_2025", "t1_2 t12", "sales_eu sales_es", "part_a part_b", "t u", "t ts",
			"post cost", "order order_items", "orders orders_b", "import export", "# %",
		},
	} {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, " ")
			assert.Equal(t, want, row.Similar(a, b), pair)
			assert.Equal(t, want, row.Similar(b, a), pair)
		}
	}
}

func TestAbbreviates(t *testing.T) {
	for pair, want := range map[string]bool{
		"amt amount": true, "CustNo customer_no": true, "qty Quantity": true,
		"amount amt": false, "id idea": false, "mount amount": false, "addr address2": false, "atm amount": false, "abc #": false,
	} {
		short, long, _ := strings.Cut(pair, " ")
		assert.Equal(t, want, row.Abbreviates(short, long), pair)
	}
}
