package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

func header(_ context.Context, orders int64, _ map[string]int64) (string, error) {
	return fmt.Sprintf("ORDERS: %d\n\n", orders), nil
}

func render(o Order) (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s  %s\n", o.Number, o.Day.Format(time.DateOnly), o.Customer)
	for _, item := range o.Items {
		fmt.Fprintf(&text, "  %-20s %5d x %9s %12s\n", item.Article, item.Quantity, money(item.Price), money(item.Quantity*item.Price))
	}
	fmt.Fprintf(&text, "  %-38s %12s\n\n", "Order total", money(o.Cents()))
	return text.String(), nil
}

func footer(_ context.Context, _ int64, sums map[string]int64) (string, error) {
	return fmt.Sprintf("%-40s %12s\n", "TOTAL", money(sums["cents"])), nil
}

func money(cents int64) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
