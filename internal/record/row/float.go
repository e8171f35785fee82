package row

import (
	"math"
	"strconv"
)

// AppendFloat appends the shortest spelling of f that reads back the same. A
// whole number has no exponent, so that an integer column takes it.
func AppendFloat(line []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(line, "Infinity"...)
	case math.IsInf(f, -1):
		return append(line, "-Infinity"...)
	case size >= 1e-4 && size < 1e21:
		return strconv.AppendFloat(line, f, 'f', -1, bits)
	default:
		return strconv.AppendFloat(line, f, 'g', -1, bits)
	}
}
