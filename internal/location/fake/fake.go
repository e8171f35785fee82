// Package fake generates rows for trials and benchmarks. A row depends only on
// its id and the seed, so every run and every release gives the same ones.
package fake

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// Prefix starts the name of a generated input, as in fake:1000 or fake:1000:7.
const Prefix = "fake:"

// Spec says which rows to generate.
type Spec struct {
	Rows int64
	Seed uint64
}

// Is reports whether path names generated rows rather than a file.
func Is(path string) bool { return strings.HasPrefix(path, Prefix) }

// Parse reads fake:ROWS or fake:ROWS:SEED.
func Parse(path string) (Spec, error) {
	rows, seed, seeded := strings.Cut(strings.TrimPrefix(path, Prefix), ":")
	var spec Spec
	var err error
	if spec.Rows, err = strconv.ParseInt(rows, 10, 64); err == nil && seeded {
		spec.Seed, err = strconv.ParseUint(seed, 10, 64)
	}
	if err != nil || spec.Rows < 0 {
		return Spec{}, fmt.Errorf("%q is not like fake:1000, or fake:1000:7 with a seed", path)
	}
	return spec, nil
}

// Row is one generated person.
type Row struct {
	ID   int64
	Name string
	Age  int
	Time time.Time
}

var syllables = [16]string{"ba", "del", "fi", "gor", "ha", "jun", "ka", "lo", "mi", "nor", "pa", "ri", "sol", "tu", "ve", "zan"}

const (
	firstSecond = 1577836800 // 2020-01-01
	seconds     = 5 * 365 * 24 * 3600
)

// Row returns the row with the given id.
func (s Spec) Row(id int64) Row {
	bits := s.bits(id)
	return Row{ID: id, Name: string(appendName(nil, bits)), Age: age(bits), Time: moment(bits)}
}

// bits is the id-th output of SplitMix64.
func (s Spec) bits(id int64) uint64 {
	z := s.Seed + uint64(id)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func age(bits uint64) int          { return 18 + int(bits>>20&0xfff)%72 }
func moment(bits uint64) time.Time { return time.Unix(firstSecond+int64(bits>>32)%seconds, 0).UTC() }

func appendName(text []byte, bits uint64) []byte {
	for i := range 5 {
		if i == 2 {
			text = append(text, ' ')
		}
		start := len(text)
		text = append(text, syllables[bits>>(4*i)&15]...)
		if i == 0 || i == 2 {
			text[start] -= 'a' - 'A'
		}
	}
	return text
}

// CSV streams the rows as a CSV file with a header.
type CSV struct {
	Spec
	// Done counts the rows generated so far.
	Done int64

	buffer, unread []byte
}

func (c *CSV) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		c.generate()
	}
	if len(c.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *CSV) generate() {
	text := c.buffer[:0]
	if c.buffer == nil {
		text = append(text, "id,name,age,time\n"...)
	}
	for c.Done < c.Rows && len(text) < 64<<10 {
		c.Done++
		bits := c.bits(c.Done)
		text = append(strconv.AppendInt(text, c.Done, 10), ',')
		text = append(appendName(text, bits), ',')
		text = append(strconv.AppendInt(text, int64(age(bits)), 10), ',')
		// RFC 3339 is the one layout that package time formats quickly.
		text = moment(bits).AppendFormat(text, time.RFC3339)
		text[len(text)-len("T00:00:00Z")], text[len(text)-1] = ' ', '\n'
	}
	c.buffer, c.unread = text, text
}
