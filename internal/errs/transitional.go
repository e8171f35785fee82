package errs

// Contain is Recover.
//
//go:fix inline
func Contain(fn func() error) error { return Recover(fn) }
