package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// runner builds the test binaries, with every mutant in them, and runs them.
type runner struct {
	folder   string
	postgres string
	parallel int
	verbose  bool
}

func (r runner) binary(pkg string) string {
	return filepath.Join(r.folder, url.QueryEscape(pkg)+".test")
}

func (r runner) build(ctx context.Context, rules []rule) error {
	overlay, err := writeOverlay(r.folder, rules)
	if err != nil {
		return err
	}
	for _, pkg := range distinct(rules, func(r rule) string { return r.test.pkg }) {
		output, err := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", r.binary(pkg), pkg).CombinedOutput()
		if err != nil {
			return fmt.Errorf("cannot build the tests of %s: %w\n%s", pkg, err, output)
		}
	}
	return nil
}

// passes runs a test with one mutant, or with none. Anything but a plain pass or
// failure is an error.
func (r runner) passes(ctx context.Context, t test, mutant string) (passed bool, output string, err error) {
	command := exec.CommandContext(ctx, r.binary(t.pkg), "-test.run", t.pattern, "-test.failfast", "-test.timeout=3m")
	command.Dir = t.pkg
	// A test that builds the binary must get the mutants too.
	goFlags := "GOFLAGS=" + os.Getenv("GOFLAGS") + " -overlay=" + filepath.Join(r.folder, overlayName)
	command.Env = append(command.Environ(), envMutant+"="+mutant, server.EnvPostgres+"="+r.postgres, goFlags)
	printed, err := command.CombinedOutput()
	switch output = string(printed); {
	case strings.Contains(output, "no tests to run"):
		return false, output, fmt.Errorf("%s has no test %s", t.pkg, t.pattern)
	case err == nil:
		return true, output, nil
	case strings.Contains(output, "--- FAIL") && !strings.Contains(output, "panic: test timed out"):
		return false, output, nil
	}
	return false, output, fmt.Errorf("%s %s did not run to its end: %w\n%s", t.pkg, t.pattern, err, output)
}

func (r runner) checkUnmutated(ctx context.Context, rules []rule) error {
	return each(r.parallel, distinct(rules, func(r rule) test { return r.test }), func(t test) error {
		passed, output, err := r.passes(ctx, t, "")
		if err == nil && !passed {
			return fmt.Errorf("%s %s fails with no rule broken:\n%s", t.pkg, t.pattern, output)
		}
		return err
	})
}

func (r runner) breakEach(ctx context.Context, rules []rule) (killed int64, err error) {
	var count atomic.Int64
	err = each(r.parallel, rules, func(broken rule) error {
		began := time.Now()
		passed, output, err := r.passes(ctx, broken.test, broken.place)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", broken, err)
		case passed:
			return fmt.Errorf("%s: %s passes with this rule broken", broken, broken.test.pattern)
		case !r.verbose:
			output = ""
		}
		count.Add(1)
		fmt.Fprintf(os.Stdout, "caught in %4.1fs  %s\n%s", time.Since(began).Seconds(), broken, output)
		return nil
	})
	return count.Load(), err
}

// each calls fn for all the items, some at once, and joins the errors.
func each[T any](parallel int, items []T, fn func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	errs := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error { errs[i] = fn(item); return nil })
	}
	return errors.Join(group.Wait(), errors.Join(errs...))
}

func distinct[T comparable](rules []rule, of func(rule) T) (values []T) {
	seen := map[T]bool{}
	for _, r := range rules {
		if value := of(r); !seen[value] {
			seen[value], values = true, append(values, value)
		}
	}
	return values
}
