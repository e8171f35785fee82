package jobrepo_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tranche/tranche/jobrepo"
)

// Each new connection reads the password that is current.
func ExampleOpen_connector() {
	ctx := context.Background()
	config, err := pgx.ParseConfig("postgres://shop@localhost/shop")
	if err != nil {
		fmt.Println(err)
		return
	}
	connector := stdlib.GetConnector(*config, stdlib.OptionBeforeConnect(func(_ context.Context, c *pgx.ConnConfig) error {
		password, err := os.ReadFile("/run/secrets/db-password")
		c.Password = string(password)
		return err
	}))
	repo, err := jobrepo.Open(ctx, jobrepo.Config{Connector: connector, MaxConns: 20, MaxConnLifetime: time.Hour})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer repo.Close()
}
