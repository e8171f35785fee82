package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/row"
)

func TestMoneyLocales(t *testing.T) {
	for thousand, want := range map[string]row.MoneyLocale{
		"$1,000.00":       {Mark: ".", Symbol: "$"},
		"1.000,00 €":      {Mark: ",", Symbol: "€"},
		"1\u202f000,00 €": {Mark: ",", Symbol: "€"},
		"CHF 1’000.00":    {Mark: ".", Symbol: "CHF"},
		"￥1,000":          {Mark: ".", Symbol: "￥", Whole: true},
		"1.000 kr":        {Mark: ",", Symbol: "kr", Whole: true},
	} {
		got, err := moneyLocaleOf(thousand)
		require.NoError(t, err)
		assert.Equal(t, want, got, thousand)
	}
	_, err := moneyLocaleOf("١٠٠٠")
	assert.ErrorContains(t, err, "set lc_monetary to C")
}
