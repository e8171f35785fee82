package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

const (
	customersHeader = "Index,Customer Id,First Name,Last Name,Company,City,Country,Phone 1,Phone 2,Email,Subscription Date,Website"
	customersTable  = `CREATE TABLE customers ("index" bigint PRIMARY KEY, customer_id text, first_name text, last_name text,
		company text, city text, country text, phone_1 text, phone_2 text, email text, subscription_date date, website text)`
	emailField, dateField = 9, 10
)

// A shape decides the content of a generated file.
type shape struct {
	// The keys run from after+1 to after+rows.
	after, rows int
	// badEvery gives one record in so many badDate, if not 0.
	badEvery int
	badDate  string
	seed     uint64
	// tabs separates the fields, which makes the records COPY's text format.
	tabs bool
}

// An input is a generated file, and the checksum of its good records.
type input struct {
	path string
	sum  checksum
}

// A checksum covers rows in any order. Each is its fields joined by "|".
type checksum struct {
	rows int
	hash uint64
}

func (c *checksum) add(row string) {
	c.rows++
	c.hash += xxh3.HashString(row)
}

// input generates a file, or returns the one from an earlier round.
func (r *rig) input(s shape) (in input, err error) {
	if known, ok := r.inputs[s]; ok {
		return known, nil
	}
	in.path = filepath.Join(r.dir, fmt.Sprintf("customers-%d.csv", len(r.inputs)))
	file, err := os.Create(in.path)
	if err != nil {
		return in, err
	}
	in.sum, err = writeCustomers(file, s)
	// Synced now, so that no timed run pays for it.
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return in, err
	}
	r.inputs[s] = in
	return in, nil
}

func writeCustomers(out io.Writer, s shape) (sum checksum, err error) {
	writer := csv.NewWriter(out)
	if s.tabs {
		writer.Comma = '\t'
	}
	err = writer.Write(strings.Split(customersHeader, ","))
	for index := s.after + 1; index <= s.after+s.rows && err == nil; index++ {
		fields := customer(index, s.seed)
		if s.badEvery > 0 && index%s.badEvery == s.badEvery/2 {
			fields[dateField] = s.badDate
		} else {
			sum.add(strings.Join(fields, "|"))
		}
		err = writer.Write(fields)
	}
	writer.Flush()
	return sum, errors.Join(err, writer.Error())
}

var syllables = strings.Fields("al ba cor den el fin gra hol is jo ker lan mi nor os pe quin ro sta tor ul ver wen yar")

// customer makes up a record. It depends on nothing but its arguments, so a
// split file has the same records as a whole one.
func customer(index int, seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, uint64(index)))
	word := func() (text string) {
		for range 2 + random.IntN(2) {
			text += syllables[random.IntN(len(syllables))]
		}
		return text
	}
	name := func() string {
		text := word()
		return strings.ToUpper(text[:1]) + text[1:]
	}
	phone := func() string {
		number := fmt.Sprintf("(%03d)555-%04d", 200+random.IntN(800), random.IntN(10_000))
		if random.IntN(2) == 0 {
			number += "x" + strconv.Itoa(random.IntN(10_000))
		}
		return number
	}
	company := name() + " Ltd"
	if random.IntN(3) == 0 {
		company = name() + ", " + name() + " and " + name()
	}
	return []string{
		strconv.Itoa(index), fmt.Sprintf("%015x", random.Uint64()>>4), name(), name(), company, "Port " + name(), name() + "ia",
		phone(), phone(), word() + "@" + word() + ".example",
		time.Date(2020, 1, 1+random.IntN(900), 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
		"https://" + word() + ".example/",
	}
}
