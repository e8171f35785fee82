// Package nights tests that exit 0 means that the table holds the input.
//
// A seed makes a scenario: a table, and a few nights of files and mishaps in a
// drop folder. An operator loads them with the real binary, and does whatever its
// messages advise. After every command an oracle compares the table with what a
// sequential load would give. A seed fixes the scenario, but not the timing.
//
//	go test ./integration/nights                   # a few seeds that have every feature
//	go test ./integration/nights -v -seeds 500     # seeds 1 to 500
//	go test ./integration/nights -v -seed 39       # one, with its trace
//	go test ./integration/nights -binary /bin/old  # another build
//
// The parts, and what to add to each:
//
//	generator  scenario_test.go  modes and flags
//	           table_test.go     features of the table
//	           records_test.go   kinds of record
//	           events_test.go    deliveries, mishaps and setbacks
//	model      model_test.go     what a sequential load does
//	oracle     oracle_test.go    what a command may do, given those before it
//	driver     operator_test.go  the course of a night
//	           advice_test.go    messages: when each is true, and how to follow it
//	           site_test.go      processes and the database
//	           folder_test.go    files
package nights
