package main

import (
	"fmt"
	"io"
	"strings"
)

// summer takes the checksum of the lines that are written to it.
type summer struct {
	checksum
	partial string
}

func (s *summer) Write(data []byte) (int, error) {
	text := s.partial + string(data)
	for {
		line, rest, whole := strings.Cut(text, "\n")
		if !whole {
			s.partial = text
			return len(data), nil
		}
		s.add(line)
		text = rest
	}
}

// checkDump compares the rows that a process prints with those that are wanted.
func checkDump(want checksum, dump func(io.Writer) *process) error {
	var got summer
	if _, err := dump(&got).wait(); err != nil {
		return err
	}
	return got.check("the table", want)
}

func (c *checksum) check(of string, want checksum) error {
	if *c != want {
		return fmt.Errorf("%s has %d rows with checksum %x, not %d with %x", of, c.rows, c.hash, want.rows, want.hash)
	}
	return nil
}

func (r *rig) checkCustomers(want checksum) error {
	return checkDump(want, func(out io.Writer) *process {
		return r.psql(out, r.db, `COPY customers TO STDOUT (DELIMITER '|')`)
	})
}
