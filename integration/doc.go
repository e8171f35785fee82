// Package integration tests Tranche as real processes, with real PostgreSQL and
// NATS servers, under the faults that docs/guarantees.md lists. A test's name
// has its fault's number in that list:
//
//	scripts/test ./integration -run Fault07
package integration
