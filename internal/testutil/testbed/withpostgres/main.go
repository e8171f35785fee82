// Withpostgres runs a command with TRANCHE_TEST_POSTGRES set to a throwaway
// PostgreSQL server, which it removes afterwards.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withpostgres:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New("usage: withpostgres COMMAND [ARG...]")
	}
	postgres, err := server.StartSharedPostgres(ctx)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), server.EnvPostgres+"="+postgres.URL())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return errors.Join(cmd.Run(), postgres.Close())
}
