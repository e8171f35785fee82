// Package compat proves that this version can take over from every earlier one.
//
// Each folder of testdata holds what one version left behind in the middle of
// several jobs: both kinds of database as SQL, the input, and messages that were
// on their way. The tests deliver those messages and resume those jobs. A
// released folder never changes; if a test fails, the product has broken a format.
//
// After changing a stored format or the wire format, add a folder:
//
//	scripts/test ./internal/compat -run TestGenerate -generate v2
package compat
