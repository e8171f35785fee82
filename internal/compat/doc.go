// Package compat proves that this version can take over from every earlier one.
//
// Each folder testdata/vN holds what one version left behind in the middle of
// several jobs: both kinds of database as SQL, the input, and messages that were
// on their way. The tests deliver those messages and resume those jobs. A
// released folder never changes; if a test fails, the product has broken a format.
//
// After changing a stored format or the wire format, add a folder:
//
//	scripts/test ./internal/compat -run TestGenerate -generate v3
//
// testdata/commands-v1 holds what the first release's binary (commit 33a742e)
// left of a completed load, and of an export and a copy, all without --run-id.
// The last two ran with --profile manager and --chunk-size 10, and only chosen
// chunks were passed on to a worker. The first manager of each was killed with
// records 1-20 checkpointed and 31-60 committed, and the second with 71-80
// committed. The databases were then dumped like the others, and the export's
// hidden temporary files were kept beside them.
package compat
