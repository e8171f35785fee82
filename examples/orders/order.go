package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/source"
)

// Order is one record of the file:
//
//	ORDER;number;day
//	CUSTOMER;name
//	ITEM;article;quantity;price in cents
//	END;how many ITEM lines there are
type Order struct {
	Number   string
	Day      time.Time
	Customer string
	Items    []Item
}

// Item is one article of an order.
type Item struct {
	Article         string
	Quantity, Price int64
}

// Cents is what the order comes to.
func (o Order) Cents() (cents int64) {
	for _, item := range o.Items {
		cents += item.Quantity * item.Price
	}
	return cents
}

func parseOrder(lines []string) (order Order, err error) {
	for i, line := range lines {
		if err := order.add(line); err != nil {
			return order, source.AtLine(i, err)
		}
	}
	if order.Customer == "" {
		return order, errors.New("the order has no customer")
	}
	return order, nil
}

func (o *Order) add(line string) (err error) {
	fields := strings.Split(line, ";")
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	switch kind, values := fields[0], fields[1:]; {
	case kind == "" && len(values) == 0:
	case kind == "ORDER" && len(values) == 2:
		o.Number = values[0]
		o.Day, err = time.Parse(time.DateOnly, values[1])
	case kind == "CUSTOMER" && len(values) == 1 && o.Customer == "":
		o.Customer = values[0]
	case kind == "ITEM" && len(values) == 3:
		quantity, quantityErr := number("quantity", values[1])
		price, priceErr := number("price", values[2])
		o.Items, err = append(o.Items, Item{values[0], quantity, price}), cmp.Or(quantityErr, priceErr)
	case kind == "END" && len(values) == 1:
		if values[0] != strconv.Itoa(len(o.Items)) {
			err = fmt.Errorf("the order states %q items, but has %d", values[0], len(o.Items))
		}
	default:
		err = fmt.Errorf("%q is not a line that an order may have here", line)
	}
	return err
}

func number(what, text string) (int64, error) {
	const most = 9_999_999
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, fmt.Errorf("the %s %q is not a whole number from 0 to %d", what, text, most)
	}
	return n, nil
}
