package worker_test

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more can run at once than there are CPUs.
	_ = flag.Set("test.parallel", "6") // the command line still overrides it
	m.Run()
}
