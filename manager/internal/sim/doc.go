// Package sim is a seeded, deterministic simulation of one chunk step. It has
// only tests.
//
// The manager's state machine, the intake, the checkpoint arithmetic, the cutting of
// partitions into parts and the wire format are the real ones. The broker, the workers
// and the ledger are models; the ledger's follows internal/engine/ledger statement by
// statement, with its locks and READ COMMITTED visibility.
//
//	go test ./manager/internal/sim                                  2,000 seeds
//	go test ./manager/internal/sim -run Simulation -seeds 100000    more
//	go test ./manager/internal/sim -run Simulation -seed 17 -v      one, with its trace
package sim
