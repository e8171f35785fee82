package nights

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const header = "id,code,parent,region,amount,tag"

func (r record) String() string {
	return strings.Join([]string{r.ID, r.Code, r.Parent, r.Region, r.Amount, r.Tag}, ",")
}

// batch names the records that were made together with r.
func (r record) batch() string {
	batch, _, _ := strings.Cut(r.Tag, ".")
	return batch
}

// A flaw makes a record bad, in any table or in one that has a feature.
type flaw struct {
	needs feature
	spoil func(r *record, earlier record)
}

// Twins have one parent, so that whichever stays is as much an orphan as the other.
var flaws = []flaw{
	{"", func(r *record, _ record) { r.Amount = "lots" }},
	{checks, func(r *record, _ record) { r.Amount = "" }},
	{checks, func(r *record, _ record) { r.Amount = "-1" }},
	{foreignKey, func(r *record, _ record) { r.Region = unknownRegion }},
	{refusingTrigger, func(r *record, _ record) { r.Amount = refusedAmount }},
	{selfReference, func(r *record, _ record) { r.Parent = "0" }},
	{primaryKey, func(r *record, earlier record) { r.ID, r.Parent = earlier.ID, earlier.Parent }},
	{secondKey, func(r *record, earlier record) { r.Code, r.Parent = earlier.Code, earlier.Parent }},
}

// fixed returns r without any flaw. It keeps its id if that is free, as other
// records may refer to it.
func (r record) fixed(idIsTaken bool) record {
	if idIsTaken {
		r.ID = "9" + strings.ReplaceAll(r.Tag, ".", "0000")
	}
	r.Code, r.Parent, r.Region, r.Amount = "fixed"+r.Tag, "", "1", "1"
	return r
}

// supplier makes the records of one scenario.
type supplier struct {
	dice
	table   table
	batches int
	// earlier are records whose keys later ones may repeat.
	earlier []record
}

// batch makes records with new keys, but for the flawed ones and an upsert's updates.
func (s *supplier) batch(m mode, size, flawed int) []record {
	s.batches++
	records := make([]record, size)
	id := func(i int) string { return strconv.Itoa(1000*s.batches + i) }
	for i := range records {
		records[i] = record{
			ID: id(i), Code: "c" + id(i), Region: strconv.Itoa(s.between(1, 3)), Amount: strconv.Itoa(s.between(100, 1100)),
			Tag: fmt.Sprintf("%d.%d", s.batches, i),
		}
	}
	// The first half keep their ids, and are the parents. They may form cycles.
	for i := range records {
		if s.chance(60) {
			records[i].Parent = id(s.IntN(size / 2))
		}
	}
	s.earlier = append(s.earlier, records[:size/2]...)
	for i := size / 2; i < size && m.upserts(); i++ {
		if s.chance(70) {
			records[i].ID = pick(s.dice, s.earlier).ID
		}
	}
	possible := slices.DeleteFunc(slices.Clone(flaws), func(f flaw) bool { return f.needs != "" && !s.table.has(f.needs) })
	for _, i := range s.Perm(size)[:flawed] {
		pick(s.dice, possible).spoil(&records[i], pick(s.dice, s.earlier))
	}
	s.Shuffle(size, func(i, j int) { records[i], records[j] = records[j], records[i] })
	return records
}
