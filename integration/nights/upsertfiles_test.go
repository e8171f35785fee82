package nights

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// The model of an upsert with --new-files is a queue: each file that differs from the
// last at its path is applied whole, in the order of the names.
func TestNewFilesAreUpsertedInOrder(t *testing.T) {
	tell(t, []uint64{3}, func(s *story) {
		u := &upserter{inbox: newInbox(s, upsertMode), table: table{s.dialect, []feature{primaryKey}}, applied: map[string]string{}}
		s.exec(u.table.ddl())
		s.nights(3, func(int) {
			u.settleAll()
			for range u.between(1, 3) {
				u.deliver()
			}
			u.loadAll()
		})
	})
}

type upserter struct {
	*inbox
	table table
	sent  []file
	// rows and applied, which is each path's content, are as the last exit 0 left them.
	rows    []record
	applied map[string]string
	// queue is the files that have been due since then, and begun the one that is half loaded.
	queue []file
	begun int
}

// newVersions have few ids, so that files overlap, and so do a file's own records.
func (u *upserter) newVersions() []record {
	records := u.newRecords()
	for i := range records {
		records[i].ID = strconv.Itoa(u.between(1, 25))
	}
	return records
}

func (u *upserter) newName(first rune) string {
	u.batches++
	return fmt.Sprintf("%c%03d.csv", first, u.batches)
}

func (u *upserter) deliver() {
	f := file{u.newName(pick(u.dice, []rune("kmo"))), u.newVersions()}
	isOld := len(u.sent) > 0 && u.chance(60)
	switch {
	case isOld && u.chance(40):
		u.note("an old name has new records")
		f.name = pick(u.dice, u.sent).name
	case isOld && u.chance(50):
		u.note("old records have a new name")
		f.records = pick(u.dice, u.sent).records
	case isOld:
		u.note("sent again")
		f = pick(u.dice, u.sent)
	}
	if u.sent = append(u.sent, f); !isOld && u.chance(30) {
		u.note("a bad record")
		f.records = slices.Clone(f.records)
		f.records[u.IntN(len(f.records))].Amount = badAmount
	}
	u.receive(f.name, upload{f.content(), f.records, !isOld && u.load.has("settle") && u.chance(30)})
}

func (u *upserter) loadAll() {
	u.queue, u.begun = nil, -1
	for _, name := range u.names() {
		if u.uploads[name].unsettled {
			u.note("unsettled")
			break
		}
		if u.uploads[name].bytes != u.applied[name] {
			u.queue = append(u.queue, file{name, u.uploads[name].records})
		}
	}
	u.persist(chore{command: u.load, records: len(input(u.queue).records()), judge: u.judge, setback: u.overtake, remedies: []remedy{
		{"bad record", badRecordPattern, func(m []string) {
			fixed := u.fix(m[1], m[2])
			u.queue[slices.Index(input(u.queue).names(), fixed.name)] = fixed
			u.put(fixed)
		}},
	}})
}

// overtake sends a file that sorts first, and that must still wait for the one that is half loaded.
func (u *upserter) overtake() {
	if u.begun < 0 || slices.ContainsFunc(u.queue, func(f file) bool { return f.name[0] == 'a' }) {
		return
	}
	u.note("an earlier name arrives while a file is half loaded")
	f := file{u.newName('a'), u.newVersions()}
	u.put(f)
	u.queue = slices.Insert(u.queue, u.begun+1, f)
}

// after returns the rows once the first files of the queue are in.
func (u *upserter) after(files int) []record {
	rows, _ := u.table.load(u.rows, upsertMode, input(u.queue[:files]).records())
	return rows
}

func (u *upserter) judge(e ending) {
	rows := u.readTable()
	for name := range u.collectArchived() {
		delete(u.applied, name)
	}
	if e.exit != exitOK {
		u.begun = u.halfLoaded(rows)
		return
	}
	require.NoError(u.t, difference(rows, u.after(len(u.queue))), "exit 0")
	u.rows = rows
	for _, f := range u.queue {
		if _, stays := u.uploads[f.name]; stays {
			require.False(u.t, u.load.has("archive"), "exit 0, and %s is not archived", f.name)
			u.applied[f.name] = f.content()
		}
	}
}

// halfLoaded requires that the rows are those of the first files and part of the next.
// It returns that one's index, or -1 unless there is just one that can be half loaded.
func (u *upserter) halfLoaded(rows []record) int {
	var candidates []int
	for i := range len(u.queue) + 1 {
		before := u.after(i)
		if difference(rows, before) == nil {
			return -1
		}
		if i < len(u.queue) && len(minus(minus(rows, before), u.queue[i].records)) == 0 && len(withoutAbsent(before, rows)) == len(before) {
			candidates = append(candidates, i)
		}
	}
	require.NotEmpty(u.t, candidates, "the files are not applied in order: %v", rows)
	require.False(u.t, u.load.has("atomic"), "part of a file is in")
	if len(candidates) > 1 {
		return -1
	}
	return candidates[0]
}
