package sim

import (
	"maps"
	"math"
	"slices"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
)

// oracle knows what has really been committed, without the ledger's help, and
// checks the protocol's promises against that.
type oracle struct {
	*world
	target      []string
	counts      map[int64]tally.Counts
	committedAt map[chunkID]int64
	// owner opened the step last, and taken marks its input's committed records.
	owner *manager
	taken []bool
}

func newOracle(w *world) oracle {
	return oracle{world: w, counts: map[int64]tally.Counts{}, committedAt: map[chunkID]int64{}}
}

// opened checks that the intake has found just the records that are committed.
func (o *oracle) opened(m *manager, located checkpoint.Checkpoint) {
	if o.owner = m; o.input.live {
		if slices.ContainsFunc(located.Carried, func(s checkpoint.Span) bool { return s.Vacant > 0 }) {
			o.note(m.host, "ranges resumed with gaps")
		}
		return
	}
	o.taken = make([]bool, len(m.records))
	var found []string
	for _, s := range append([]checkpoint.Span{located.Prefix}, located.Carried...) {
		for at := s.Start; at < min(s.End(), int64(len(m.records))); at++ {
			o.taken[at], found = true, append(found, m.records[at].text)
		}
	}
	o.require(sameRecords(found, o.target), "the intake passes over %v, but the target has %v", found, o.target)
	if len(located.Carried) > 0 {
		o.note(m.host, map[bool]string{true: "keyed input resumed with gaps", false: "file resumed with gaps"}[o.input.keyed])
	}
}

func sameRecords(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (o *oracle) chunkCommitted(c chunkRow) {
	if step := o.db.step; step.state != open || step.epoch != c.epoch {
		o.require(false, "chunk %v is committed after its fence closed", c.chunkID)
		return
	}
	if o.input.live {
		o.rowsCommitted(c.texts)
	}
	for i := 0; i < len(c.texts) && !o.input.live; i++ {
		at, text := c.span.Start+int64(i), c.texts[i]
		o.require(!o.taken[at], "record %d is committed twice", at)
		o.require(o.owner.records[at].text == text, "chunk %v has the wrong record at %d", c.chunkID, at)
		o.taken[at] = true
	}
	o.target = append(o.target, c.texts...)
	o.counts[c.epoch], o.committedAt[chunkID{c.epoch, c.completes}] = o.counts[c.epoch].Plus(c.counts), o.turn
}

// checkLedger runs after every commit.
func (o *oracle) checkLedger() {
	checkpoint := o.db.step.checkpoint
	gap := slices.Index(o.taken, false)
	o.require(gap < 0 || int64(gap) >= checkpoint.Watermark(), "the watermark has passed a gap")
	if o.input.live {
		o.checkRows(checkpoint.Prefix.LastKey)
	}
	known, chunks := checkpoint.Records(), int64(0)
	for _, c := range o.db.chunks {
		if known += c.span.Records(); c.seq > 0 {
			chunks++
		}
	}
	o.require(known == int64(len(o.target)), "the ledger has lost count of the records")
	o.require(o.owner == nil || chunks <= o.owner.config.Distance.Chunks, "the ledger has grown past its bound")
}

// checkResend allows for a commit that no audit could have seen: one after the
// broker let the chunk go.
func (o *oracle) checkResend(id chunkID, last *publication) {
	o.require(last.leftAt != 0, "chunk %v is sent again while the broker has it", id)
	at, committed := o.committedAt[id]
	o.require(!committed || at > last.leftAt, "chunk %v is sent again although the ledger had it", id)
}

func (o *oracle) checkEnd() {
	var texts []string
	for _, r := range o.input.records {
		texts = append(texts, r.text)
	}
	if o.input.live {
		o.checkRows(keyOf(math.MaxUint64))
		texts = o.target
	}
	o.require(sameRecords(texts, o.target), "the input is %v, but the target has %v", texts, o.target)
	o.require(len(o.db.chunks) == 0, "chunk rows are left")
	tallied, total := map[int64]tally.Counts{}, tally.Counts{}
	for _, c := range o.db.tallies {
		tallied[c.epoch], total = tallied[c.epoch].Plus(c.counts), total.Plus(c.counts)
	}
	o.require(maps.Equal(tallied, o.counts) && total == countsOf(texts), "the counters are %v, not %v", tallied, o.counts)
}
