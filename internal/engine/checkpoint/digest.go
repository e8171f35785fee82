// Package checkpoint describes which parts of an input are committed, in a way that
// lets them be recognised when the input is read again.
package checkpoint

import "math/bits"

// A Digest summarises a sequence of records. It is a polynomial in their
// hashes, modulo the prime 2^61-1, which gives it two properties that an
// ordinary hash lacks: a checkpoint can join the digests of chunks without
// their records, and a restart can slide a window over the input to find them.
//
// It guards against accidents, not against an adversary. It is stored, so its
// definition can never change.
type Digest uint64

const (
	prime = 1<<61 - 1
	base  = 0x1a3c9f5e7d2b4c61
)

// Append returns the digest of d's records followed by one with this hash.
func (d Digest) Append(hash uint64) Digest {
	return add(mul(d, base), reduce(hash))
}

// Join returns the digest of d's records followed by the count records of next.
func (d Digest) Join(next Digest, count int64) Digest {
	return add(mul(d, shiftFor(count)), next)
}

// after returns the digest of the n records that d has beyond earlier. shift is
// shiftFor(n).
func (d Digest) after(earlier, shift Digest) Digest {
	return add(d, prime-mul(earlier, shift))
}

func shiftFor(count int64) Digest {
	shift, square := Digest(1), Digest(base)
	for ; count > 0; count >>= 1 {
		if count&1 == 1 {
			shift = mul(shift, square)
		}
		square = mul(square, square)
	}
	return shift
}

func reduce(x uint64) Digest {
	x = x&prime + x>>61
	if x >= prime {
		x -= prime
	}
	return Digest(x)
}

func add(a, b Digest) Digest { return reduce(uint64(a + b)) }

func mul(a, b Digest) Digest {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return reduce(lo&prime + (hi<<3 | lo>>61))
}
