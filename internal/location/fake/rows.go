package fake

import (
	"io"
	"strconv"
	"time"
)

// Spec says which rows to generate.
type Spec struct {
	Rows int64
	Seed uint64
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

// csvReader streams the rows as a CSV file with a header.
type csvReader struct {
	Spec
	generated int64

	buffer, unread []byte
}

func (c *csvReader) Progress() int64 { return c.generated }
func (*csvReader) Close() error      { return nil }

func (c *csvReader) Read(p []byte) (int, error) {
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

func (c *csvReader) generate() {
	text := c.buffer[:0]
	if c.buffer == nil {
		text = append(text, "id,name,age,time\n"...)
	}
	for c.generated < c.Rows && len(text) < 64<<10 {
		c.generated++
		bits := c.bits(c.generated)
		text = append(strconv.AppendInt(text, c.generated, 10), ',')
		text = append(appendName(text, bits), ',')
		text = append(strconv.AppendInt(text, int64(age(bits)), 10), ',')
		// RFC 3339 is the one layout that package time formats quickly.
		text = moment(bits).AppendFormat(text, time.RFC3339)
		text[len(text)-len("T00:00:00Z")], text[len(text)-1] = ' ', '\n'
	}
	c.buffer, c.unread = text, text
}
