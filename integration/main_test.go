package integration

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"testing"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/integration/internal/program"
	_ "github.com/tranche/tranche/internal/jobs" // so that a change to the stock binary is a change to this test
)

// The two programs under test. The second is this binary: see jobs_test.go.
var stockBinary, jobsBinary string

func TestMain(m *testing.M) {
	if os.Getenv(envGates) != "" {
		cli.Main(recordsJob(), floodJob())
	}
	// The tests mostly wait, so more of them fit than there are CPUs.
	_ = flag.Set("test.parallel", "6")
	if signal.Ignored(os.Interrupt) { // as in a background job, whose children would ignore it too
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	dir, err := os.MkdirTemp("", "tranche-integration-")
	if err != nil {
		return 1, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if jobsBinary, err = os.Executable(); err != nil {
		return 1, err
	}
	if stockBinary, err = program.BuildTranche(context.Background(), dir); err != nil {
		return 1, err
	}
	return m.Run(), nil
}
