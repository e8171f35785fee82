package mysql_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tranche/tranche/chunk"
	_ "github.com/tranche/tranche/ext/mysql"
	"github.com/tranche/tranche/source"
)

// A source.Query is the Reader of a chunk step. Here it is read without one.
func Example() {
	type order struct {
		ID      uint64
		Total   string
		Shipped *time.Time
	}
	orders := source.Query[order]{URL: "mysql://reader@localhost/shop?zero_dates=null", Table: "orders"}
	err := orders.Read(context.Background(), &chunk.Feed[order]{Item: func(o order) error {
		fmt.Println(o.ID, o.Total, o.Shipped)
		return nil
	}})
	if err != nil {
		log.Fatal(err)
	}
}
