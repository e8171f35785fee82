package fakedoris

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tranche/tranche/internal/location/fake"
)

// A Table takes rows as lines of JSON.
type Table interface {
	Columns() []Column
	// Check says why a row would be filtered.
	Check(line []byte) error
	// Add makes rows visible.
	Add(lines []byte)
}

// A Column has a Type like INT, VARCHAR(20) or DECIMAL64(10,2).
type Column struct {
	Name, Type string
	NotNull    bool
}

func (c Column) property() object {
	kind, size, _ := strings.Cut(strings.TrimSuffix(c.Type, ")"), "(")
	p := object{"name": c.Name, "type": kind, "type_sql": strings.ToLower(c.Type), "is_nullable": "Yes", "comment": "", "aggregation_type": ""}
	if c.NotNull {
		p["is_nullable"] = "No"
	}
	if precision, scale, isDecimal := strings.Cut(size, ","); isDecimal {
		p["precision"], p["scale"] = precision, scale
	}
	return p
}

// Memory is a table that keeps its rows.
type Memory struct {
	columns []Column

	mu      sync.Mutex
	lines   []string
	refused string
}

// NewMemory takes columns like "id INT NOT NULL".
func NewMemory(columns ...string) *Memory {
	m := new(Memory)
	for _, text := range columns {
		words := strings.Fields(text)
		m.columns = append(m.columns, Column{words[0], words[1], len(words) > 2})
	}
	return m
}

// Refuse has the rows that hold text filtered, as if they had no partition, or with "" none.
func (m *Memory) Refuse(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refused = text
}

// Lines returns the rows, in the order in which they became visible.
func (m *Memory) Lines() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.lines)
}

// Columns implements [Table].
func (m *Memory) Columns() []Column { return m.columns }

// Check implements [Table]. Doris itself would ignore a key that names no column.
func (m *Memory) Check(line []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(line, &values); err != nil {
		return err
	}
	for _, c := range m.columns {
		if value := string(values[c.Name]); c.NotNull && (value == "" || value == "null") {
			return errors.New("null value for not null column " + c.Name)
		}
		delete(values, c.Name)
	}
	for key := range values {
		return errors.New("no column " + key)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refused != "" && bytes.Contains(line, []byte(m.refused)) {
		return errors.New("no partition for this tuple")
	}
	return nil
}

// Add implements [Table].
func (m *Memory) Add(lines []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for line := range strings.Lines(string(lines)) {
		m.lines = append(m.lines, strings.TrimSuffix(line, "\n"))
	}
}

// People is the table for fake:N with no seed. It holds each row to what its id must have,
// and keeps one bit of it.
type People struct {
	mu                sync.Mutex
	seen              []uint64
	rows, repeats, to int64
}

// maxID bounds the bits at 512 MiB.
const maxID = 1 << 32

// Columns implements [Table].
func (*People) Columns() []Column {
	return []Column{{"id", "BIGINT", true}, {"name", "VARCHAR(40)", true}, {"age", "TINYINT", true}, {"time", "DATETIMEV2", true}}
}

func idOf(line []byte) (id int64) {
	for _, digit := range bytes.TrimPrefix(line, []byte(`{"id":`)) {
		if digit < '0' || digit > '9' || id > maxID {
			break
		}
		id = 10*id + int64(digit-'0')
	}
	return id
}

// Check implements [Table].
func (*People) Check(line []byte) error {
	person := fake.Spec{}.Row(idOf(line))
	want := strconv.AppendInt(append(make([]byte, 0, 128), `{"id":`...), person.ID, 10)
	want = append(append(want, `,"name":"`...), person.Name...)
	want = strconv.AppendInt(append(want, `","age":`...), int64(person.Age), 10)
	want = person.Time.AppendFormat(append(want, `,"time":"`...), time.RFC3339) // the quick layout
	want[len(want)-len("T00:00:00Z")], want[len(want)-1] = ' ', '"'
	if person.ID < 1 || person.ID > maxID || !bytes.Equal(line, append(want, "}\n"...)) {
		return errors.New("it is no row of fake:N")
	}
	return nil
}

// Add implements [Table].
func (p *People) Add(lines []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for line := range bytes.Lines(lines) {
		id := idOf(line)
		for int64(len(p.seen)) <= id/64 {
			p.seen = append(p.seen, 0)
		}
		if bit := uint64(1) << (id % 64); p.seen[id/64]&bit == 0 {
			p.seen[id/64] |= bit
		} else {
			p.repeats++
		}
		p.rows, p.to = p.rows+1, max(p.to, id)
	}
}

// A Census is what a [People] holds.
type Census struct {
	// Missing counts the ids up to the highest that have no row.
	Rows, Repeats, Missing int64
}

func (c Census) String() string {
	return fmt.Sprintf("%d rows, %d repeated, %d missing", c.Rows, c.Repeats, c.Missing)
}

// Census counts the rows.
func (p *People) Census() Census {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Census{p.rows, p.repeats, p.to - (p.rows - p.repeats)}
}
