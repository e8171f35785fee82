// Command serve runs the stand-in for Doris until it is interrupted. Its table "people" takes
// the rows of fake:N, and it says how many it has, and whether any id is repeated or missing.
//
//	go run ./internal/testutil/fakedoris/serve [-port 8030] [-keep-labels 2000]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tranche/tranche/internal/testutil/fakedoris"
	"github.com/tranche/tranche/internal/wait"
)

func main() {
	port := flag.Int("port", 8030, "the frontend's port on 127.0.0.1, or 0 for any")
	keep := flag.Int("keep-labels", 2000, "how many labels are remembered")
	flag.Parse()
	server, err := fakedoris.Start(context.Background(), *port)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	people := new(fakedoris.People)
	server.Create("people", people)
	server.KeepLabels(*keep)
	fmt.Println(server.URL())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var last fakedoris.Census
	for wait.Sleep(ctx, time.Second) {
		if now := people.Census(); now != last {
			last = now
			fmt.Println(now)
		}
	}
	fmt.Printf("%s, in %d batches; misuses: %q\n", people.Census(), server.Batches(), server.Misuses())
}
