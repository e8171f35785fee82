// Command mutate checks that the quick tests guard the protocol. It breaks each
// rule of the real ledger, worker and manager in turn, and requires the test that
// is named for it to fail. Run it from the top of the repository, which it never
// edits:
//
//	go run ./integration/mutate [-only PATTERN]
//
// The rules are in rules/*.txt, as entries like this:
//
//	file internal/engine/ledger/claim.go
//
//	rule A chunk commits only while its step is open
//	- || g.State != Open
//	+ || false
//	test ./internal/engine/ledger TestAChunkCommitsOnce
//
// A file line holds until the next. The text after "-" must occur once in the
// file, with any white space standing for any other, and is replaced by the text
// after "+", or deleted if there is none. A rule may have several such edits, all
// within one function's body. Its test is a package and a -run pattern.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

const ruleLists = "integration/mutate/rules/*.txt"

func main() {
	only := flag.String("only", "", "break only the rules whose list, file, words or test match this `pattern`")
	parallel := flag.Int("parallel", runtime.NumCPU(), "how many tests to run at once")
	verbose := flag.Bool("v", false, "show how each test failed")
	flag.Parse()
	if err := run(*only, max(1, *parallel), *verbose); err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func run(only string, parallel int, verbose bool) (err error) {
	began := time.Now()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	rules, err := readRules(ruleLists)
	if err != nil {
		return err
	}
	rules = slices.DeleteFunc(rules, func(r rule) bool {
		return !slices.ContainsFunc([]string{r.place, r.file, r.words, r.test.pattern}, pattern.MatchString)
	})
	if len(rules) == 0 {
		return errors.New("found no rule; run it from the top of the repository, and check -only")
	}

	r := runner{parallel: parallel, verbose: verbose, postgres: os.Getenv(server.EnvPostgres)}
	if r.folder, err = os.MkdirTemp("", "mutate"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.folder)) }()
	if err := r.build(ctx, rules); err != nil {
		return err
	}
	if r.postgres == "" {
		postgres, err := server.StartSharedPostgres(ctx)
		if err != nil {
			return err
		}
		defer postgres.Close()
		r.postgres = postgres.URL()
	}
	if err := r.checkUnmutated(ctx, rules); err != nil {
		return err
	}
	killed, err := r.breakEach(ctx, rules)
	fmt.Printf("%d rules broken, %d caught, in %s\n", len(rules), killed, time.Since(began).Round(time.Second))
	return err
}
