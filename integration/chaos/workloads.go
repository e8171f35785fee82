package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A workload is a kind of job. Its plan gives a round its command and its data,
// and works out the result without any of Tranche's code.
type workload struct {
	name, job string
	plan      func(*round, input)
}

var workloads = []workload{
	{"load", "load", planLoad},
	{"steps", "steps", planSteps},
	{"parallel", "parallel", planParallel},
	{"upsert", "load", planUpsert},
	{"atomic", "load", planAtomic},
	{"copy", "copy", planCopy},
	{"export", "export", planExport},
	{"partitions", "partitions", planPartitions},
	{"load-on-workers", "load", planLoadOnWorkers},
	{"parquet-on-workers", "load", planParquetOnWorkers},
	{"copy-on-workers", "copy", byRanges(planCopy)},
	{"export-on-workers", "export", byRanges(planExport)},
}

func workloadNames() string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return strings.Join(names, ",")
}

// selectWorkloads takes names that are separated by commas.
func selectWorkloads(names string) (selected []workload, err error) {
	for name := range strings.SplitSeq(names, ",") {
		at := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no workload %q; choose from %s", name, workloadNames())
		}
		selected = append(selected, workloads[at])
	}
	return selected, nil
}

// planLoad gives no run id, so that the instance is found by the file's content.
func planLoad(r *round, in input) {
	r.file = in.numbered(unreadable, refused)
	r.tables = []table{{name: r.name.table("rows"), after: r.expectFromFile("load")}}
	r.command = []string{"load", r.name.file(), "--table", r.name.table("rows")}
	r.appendedTo = []string{r.name.table("rows")}
}

func planSteps(r *round, in input) {
	in.size /= 2 // two steps go through the records
	r.file = in.numbered(unreadable, invalid, unwanted, refused)
	imported := r.expectFromFile("import")
	derived := r.expectDerived(imported)
	r.tables = []table{
		{name: r.name.table("imported"), after: imported},
		{name: r.name.table("derived"), after: derived},
		r.expectTasks(map[string][]record{"begin": nil, "count": imported, "end": derived}),
	}
	r.command = []string{"run", "steps", "round=" + string(r.name)}
	r.appendedTo = []string{r.name.table("imported"), r.name.table("derived")}
}

func planPartitions(r *round, in input) {
	r.file, r.positionsLeap = in.numbered(unreadable, invalid, unwanted, refused), true
	r.tables = []table{{name: r.name.table("imported"), after: r.expectFromFile("import")}}
	r.command = []string{"run", "partitions", "round=" + string(r.name), "--workers-read"}
	r.appendedTo = []string{r.name.table("imported")}
}

// planLoadOnWorkers has long records, so that the file is several partitions.
func planLoadOnWorkers(r *round, in input) {
	const fileSize = 6 << 20
	in.padding, r.workersMayRead = fileSize/in.size, true
	planLoad(r, in)
}

// byRanges has workers read the source table of a plan.
func byRanges(plan func(*round, input)) func(*round, input) {
	return func(r *round, in input) {
		r.workersMayRead, r.positionsLeap = true, true
		plan(r, in)
	}
}

func planParallel(r *round, in input) {
	in.size /= 3 // three steps go through the records
	r.file = in.numbered(unreadable, invalid, unwanted, refused)
	replaced := r.expectFromFile("replace")
	derived := r.expectDerived(replaced)
	r.tables = []table{
		{name: r.name.table("replaced"), before: oldRows(), after: replaced, atomic: true},
		{name: r.name.table("imported"), after: r.expectFromFile("import")},
		{name: r.name.table("derived"), after: derived},
		r.expectTasks(map[string][]record{"end": derived}),
	}
	r.command = []string{"run", "parallel", "round=" + string(r.name)}
}

func planUpsert(r *round, in input) {
	r.file = in.numbered(unreadable, refused)
	in.repeatKeys(r.file)
	last := map[int64]record{}
	for _, row := range slices.Concat(oldRows(), r.expectFromFile("load")) {
		last[row.ID] = row
	}
	r.tables = []table{{name: r.name.table("rows"), columns: keyedColumns, before: oldRows(), after: slices.Collect(maps.Values(last))}}
	r.command = []string{"load", r.name.file(), "--table", r.name.table("rows"), "--mode=upsert", "--run-id", string(r.name)}
}

func planAtomic(r *round, in input) {
	r.file = in.numbered(unreadable, refused)
	r.tables = []table{{name: r.name.table("rows"), before: oldRows(), after: r.expectFromFile("load"), atomic: true}}
	r.command = []string{"load", r.name.file(), "--table", r.name.table("rows"), "--mode=truncate", "--atomic", "--run-id", string(r.name)}
}

func planCopy(r *round, in input) {
	rows := in.numbered(refused, refused)
	r.tables = []table{
		{name: r.name.table("rows"), after: r.expectFromTable("copy", rows)},
		{name: r.name.table("source"), columns: sourceColumns, before: rows, after: rows},
	}
	r.command = []string{"copy", "--from-table", r.name.table("source"), "--table", r.name.table("rows"), "--run-id", string(r.name)}
	r.appendedTo = []string{r.name.table("rows")}
}

func planExport(r *round, in input) {
	rows := in.numbered("a, b", `"quoted"`, "two\nlines", "Zoë")
	lines := [][]string{{"id", "name"}}
	for _, row := range r.expectFromTable("export", rows) {
		lines = append(lines, []string{fmt.Sprint(row.ID), row.Name})
	}
	var output bytes.Buffer
	_ = csv.NewWriter(&output).WriteAll(lines) // into memory
	r.output = output.Bytes()
	r.tables = []table{{name: r.name.table("source"), columns: sourceColumns, before: rows, after: rows}}
	r.command = []string{"export", "--from-table", r.name.table("source"), "--out", r.name.file(), "--run-id", string(r.name)}
}

// expectFromFile notes what a step that reads the round's file must count and
// reject, and returns what it must write.
func (r *round) expectFromFile(step string) []record {
	const firstLine = 2
	return r.expect(step, r.file, func(position int) (int, string) { return firstLine + position, lineOf(r.file[position]) })
}

// expectFromTable is expectFromFile for rows in the order of their key.
func (r *round) expectFromTable(step string, rows []record) []record {
	return r.expect(step, rows, func(position int) (int, string) {
		return position + 1, fmt.Sprintf("%d\t%s", rows[position].ID, rows[position].Name)
	})
}

func (r *round) expect(step string, records []record, lineAt func(position int) (number int, text string)) (written []record) {
	counts := stepCounts{Step: step}
	for position, in := range records {
		counts.Read++
		switch phase, bad := rejectPhase[in.Name]; {
		case bad:
			counts.Rejected++
			line, text := lineAt(position)
			if r.positionsLeap {
				position = 0
			}
			r.rejects = append(r.rejects, reject{step, position, phase, line, text})
		case in.Name == unwanted:
			counts.Filtered++
		default:
			counts.Written++
			written = append(written, in)
		}
	}
	r.counts = append(r.counts, counts)
	return written
}

func (r *round) expectDerived(rows []record) []record {
	derived := r.expectFromTable("derive", rows)
	for i := range derived {
		derived[i].ID *= -1
	}
	return derived
}

// expectTasks takes the rows that each task must count, and returns the journal.
func (r *round) expectTasks(counted map[string][]record) table {
	journal := table{name: r.name.table("journal")}
	for step, rows := range counted {
		r.counts = append(r.counts, stepCounts{Step: step})
		journal.after = append(journal.after, record{ID: int64(len(rows)), Name: step})
	}
	return journal
}
