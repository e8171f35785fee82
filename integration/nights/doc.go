// Package nights tests that exit 0 means that the table holds the input.
//
// A seed makes a scenario: a table, and a few nights of files and mishaps in a
// drop folder. An operator loads them, in real processes, and does whatever the
// messages advise. After every command an oracle compares the table with what a
// sequential load would give. A seed fixes the scenario, but not the timing.
//
//	go test ./integration/nights                           # a few seeds of each test
//	go test ./integration/nights -v -seeds 500             # seeds 1 to 500
//	go test ./integration/nights -v -run ExitZero -seed 39 # one, with its trace
//	go test ./integration/nights -binary /bin/old          # another build
//
// The parts of the test of plain loads, and what to add to each:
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
//
// Each other feature has a small model of its own, with its events, oracle and advice in
// one file. Half of their seeds run the commands as steps of a job file.
//
//	models     appendfiles_test.go   --new-files in an append
//	           upsertfiles_test.go   --new-files in an upsert
//	           since_test.go         --since-column, in copy and export
//	           sync_test.go          --mode sync and --max-delete
//	           checks_test.go        --before, --after, --check and --expect-rows
//	           tableset_test.go      tables that are published together
//	           snapshot_test.go      --snapshot, and sources with no key
//	shared     story_test.go         running a command until it exits 0
//	           interruption_test.go  when it is killed or stopped
//	           command_test.go       a command, typed or as a step
//	           inbox_test.go         a drop folder, and the oracle of --archive
//	           source_test.go        the database that is read
package nights
