// Command tranche loads, copies and exports data, and operates the executions
// in a job repository.
package main

import (
	"github.com/tranche/tranche/cli"
	_ "github.com/tranche/tranche/ext/all"
	"github.com/tranche/tranche/internal/jobs"
)

func main() {
	cli.Main(jobs.Jobs()...)
}
