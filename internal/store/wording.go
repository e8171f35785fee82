package store

import "github.com/tranche/tranche/internal/errs"

// ServeLibrary says that a Go program has opened the store, and not the command line.
// It must come before any other use.
func (s *Store) ServeLibrary() { s.library = true }

// Worded returns err for whoever has opened the store; see [errs.ForLibrary].
func (s *Store) Worded(err error) error {
	if s.library {
		return errs.ForLibrary(err)
	}
	return err
}

// Say is Worded for a line of the log.
func (s *Store) Say(text errs.Setting) string { return text.For(s.library) }
