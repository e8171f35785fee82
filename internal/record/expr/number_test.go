package expr

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCalculationsAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() (any, *big.Rat) {
		units := random.Int64() >> random.IntN(64) * int64(1-2*random.IntN(2))
		if random.IntN(3) == 0 {
			return int(units), big.NewRat(units, 1)
		}
		exact, _ := new(big.Rat).SetString(fmt.Sprintf("%de-%d", units, random.IntN(11)))
		value, err := exactNumber(exact.FloatString(10))
		require.NoError(t, err)
		return value, exact
	}
	for range 20000 {
		a, x := number()
		b, y := number()
		for operator, want := range map[byte]*big.Rat{'+': new(big.Rat).Add(x, y), '-': new(big.Rat).Sub(x, y), '*': new(big.Rat).Mul(x, y)} {
			got, err := calculate(operator, a, b)
			require.NoError(t, err)
			require.Zero(t, want.Cmp(ratOf(got)), "%v %c %v gave %v", a, operator, b, got)
		}
	}
}

func TestDivisionAndText(t *testing.T) {
	quotient, err := calculate('/', 7, 2)
	require.NoError(t, err)
	require.Equal(t, big.NewRat(7, 2), ratOf(quotient))

	_, err = calculate('/', 1, 0.0)
	require.ErrorIs(t, err, errZeroDivisor)

	joined, err := calculate('+', "a", "b")
	require.NoError(t, err)
	require.Equal(t, "ab", joined)
}
