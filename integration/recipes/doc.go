// Package recipes tests the examples in examples/nightly, and docs/recipes.md.
//
// It plays each example's nights.sh line by line, on PostgreSQL and SQLite, in one
// process and with a separate worker. It kills the jobs, runs the same line again, and
// compares the tables with the example's files or source database.
//
//	go test ./integration/recipes                # the kills that each story names
//	go test ./integration/recipes -v -seeds 20   # random ones, for seeds 1 to 20
//	go test ./integration/recipes -v -seed 7 -run 'Examples/jobfile/sqlite/local'
//
// A seed fixes where the kills fall in the order of a job's writes, but not what its
// other goroutines have done by then.
package recipes
