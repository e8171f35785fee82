package flow

import (
	"iter"
	"time"
)

// Chunk is a span of the input that has been cut for sending.
type Chunk struct {
	Start, End int64
	// Vacant estimates how many of its positions hold no record.
	Vacant int64
	Bytes  int64
}

func (c Chunk) records() int64 { return c.End - c.Start - c.Vacant }

// Load is an amount of work.
type Load struct {
	Chunks, Records, Bytes int64
}

func (l Load) below(limit Load) bool {
	return l.Chunks < limit.Chunks && l.Records < limit.Records && l.Bytes < limit.Bytes
}

func (l Load) half() Load { return Load{l.Chunks / 2, l.Records / 2, l.Bytes / 2} }

func (l *Load) change(sign int64, c Chunk) {
	l.Chunks += sign
	l.Records += sign * c.records()
	l.Bytes += sign * c.Bytes
}

// state is also the chunk's letter in a View.
type state byte

const (
	sent      state = 'o'
	resent    state = 'r'
	committed state = 'c'
	failed    state = 'f'
)

type entry struct {
	Chunk
	state state
	sent  time.Time
}

func (e *entry) isOpen() bool { return e.state == sent || e.state == resent }

// window holds the chunks that the watermark has not passed, in input order.
type window struct {
	chunks []entry
	// first is the number of chunks[0], and the first contiguous ones are committed.
	first      int64
	contiguous int
	// end is the position after the last chunk ever added.
	end            int64
	open, unfolded Load

	committedRecords, resends int64
}

func (w *window) add(c Chunk, now time.Time) (seq int64) {
	w.chunks = append(w.chunks, entry{c, sent, now})
	w.end = c.End
	w.open.change(+1, c)
	w.unfolded.change(+1, c)
	return w.first + int64(len(w.chunks)) - 1
}

func (w *window) at(seq int64) *entry {
	if seq < w.first || seq-w.first >= int64(len(w.chunks)) {
		return nil
	}
	return &w.chunks[seq-w.first]
}

// settle closes an open chunk, and reports whether there was one.
func (w *window) settle(seq int64, outcome state) bool {
	e := w.at(seq)
	if e == nil || !e.isOpen() {
		return false
	}
	e.state = outcome
	w.open.change(-1, e.Chunk)
	if outcome == committed {
		w.committedRecords += e.records()
	}
	for w.contiguous < len(w.chunks) && w.chunks[w.contiguous].state == committed {
		w.contiguous++
	}
	return true
}

func (w *window) resend(seq int64, now time.Time) bool {
	e := w.at(seq)
	if e == nil || !e.isOpen() {
		return false
	}
	e.state, e.sent = resent, now
	w.resends++
	return true
}

func (w *window) openChunks() iter.Seq2[int64, entry] {
	return func(yield func(int64, entry) bool) {
		for i := w.contiguous; i < len(w.chunks); i++ {
			if w.chunks[i].isOpen() && !yield(w.first+int64(i), w.chunks[i]) {
				return
			}
		}
	}
}

// frontier is how far a fold would get, if it would get anywhere.
func (w *window) frontier() (position int64, foldable bool) {
	if w.contiguous == 0 {
		return 0, false
	}
	return w.chunks[w.contiguous-1].End, true
}

func (w *window) fold(watermark int64) {
	for w.contiguous > 0 && w.chunks[0].End <= watermark {
		w.unfolded.change(-1, w.chunks[0].Chunk)
		w.chunks, w.first, w.contiguous = w.chunks[1:], w.first+1, w.contiguous-1
	}
}

// View is the machine's state, for people.
type View struct {
	// Committed counts this execution's records.
	Committed int64
	Open      Load
	// OldestOpen is a chunk's number, or 0.
	OldestOpen int64
	Resent     int64
	// Letters has one for each chunk from number FirstLetter on.
	Letters     string
	FirstLetter int64
}

// View describes the window.
func (m *Machine) View() View {
	const lettersBehind, maxLetters = 40, 240
	w := &m.window
	from := max(0, w.contiguous-lettersBehind)
	letters := make([]byte, 0, maxLetters)
	for _, e := range w.chunks[from:min(len(w.chunks), from+maxLetters)] {
		letters = append(letters, byte(e.state))
	}
	v := View{Committed: w.committedRecords, Open: w.open, Resent: w.resends, Letters: string(letters), FirstLetter: w.first + int64(from)}
	for v.OldestOpen = range w.openChunks() {
		break
	}
	return v
}
