package bisect

// Sift is Write.
//
//go:fix inline
func Sift(n, piece int, write func(from, to int) (*Refusal, error), reject func(i int, err error) error) error {
	return Write(n, piece, write, reject)
}
