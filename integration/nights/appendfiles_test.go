package nights

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The model of an append with --new-files is a union of sets: the table gains the
// records of the folder's files that it lacks, however they are spread over those.
func TestNewFilesAreAppendedOnce(t *testing.T) {
	tell(t, []uint64{1, 2}, func(s *story) {
		a := &appender{inbox: newInbox(s, appendMode)}
		s.perhaps(25, a.load, "skip-limit", generousLimit)
		s.exec(table{}.ddl())
		if s.chance(30) {
			a.startWithRows()
		}
		s.nights(4, func(int) {
			a.settleAll()
			a.deliver()
			a.loadAll()
		})
	})
}

type appender struct {
	*inbox
	// sent is the latest version of each file that has been sent.
	sent []*sentFile
	rows []record
	// lost are the rows that someone has deleted, and kept those of them that are not to come back.
	lost, kept []record
	// changed is a file that must be refused, and replaced what its path had.
	changed, replaced *sentFile
	// lostMidway says that a load may have been unfinished when rows were lost.
	lostMidway bool
	// unlisted are the files whose rows were inserted by hand.
	unlisted []string
}

type sentFile struct {
	file
	hasCopies bool
}

// newName sorts anywhere among the others.
func (a *appender) newName() string {
	a.batches++
	return fmt.Sprintf("%c%d%s", 'a'+a.IntN(26), a.batches, pick(a.dice, []string{".csv", ".csv", ".csv.gz"}))
}

func (a *appender) newFile() *sentFile {
	f := &sentFile{file: file{a.newName(), a.newRecords()}}
	a.sent = append(a.sent, f)
	return f
}

func (a *appender) startWithRows() {
	f := a.newFile()
	a.put(f.file)
	if a.rows = f.records; a.chance(50) {
		a.note("the first file is loaded without --new-files")
		a.command("load", "in/"+f.name, "--table=t")
		return
	}
	a.note("the first file is inserted by hand")
	a.insert(f.records)
	a.unlisted = []string{"in/" + f.name}
}

func (a *appender) insert(records []record) {
	var values []string
	for _, r := range records {
		values = append(values, fmt.Sprintf("(%s, '%s', NULL, %s, %s, '%s')", r.ID, r.Code, r.Region, r.Amount, r.Tag))
	}
	a.exec(`INSERT INTO t VALUES ` + strings.Join(values, ", "))
}

func (a *appender) deliver() {
	if len(a.sent) == 0 {
		a.send(a.newFile().file)
		return
	}
	old := pick(a.dice, a.sent)
	_, isThere := a.uploads[old.name]
	switch event := a.IntN(9); {
	case event == 0 && (isThere || a.load.has("archive")):
		a.note("an old name has new records")
		f := a.newFile()
		f.name = old.name
		a.replace(old, f)
		return
	case event == 1 && isThere && !old.hasCopies: // elsewhere an edited file is a new one
		a.note("edited in place")
		old.records = slices.Clone(old.records)
		old.records[a.IntN(len(old.records))].Amount = strconv.Itoa(a.between(10, 1e9))
		a.replace(old, old)
		return
	case event == 2 || event == 3:
		a.loseRows()
	}
	a.sendAgain(old)
	if a.chance(60) {
		a.sendNew()
	}
}

func (a *appender) replace(old, f *sentFile) {
	if _, occupied := a.uploads[f.name]; occupied {
		a.changed, a.replaced = f, old
	}
	a.put(f.file)
}

func (a *appender) sendAgain(f *sentFile) {
	what := "sent again"
	if a.chance(50) {
		what, f.records = "grown", slices.Concat(f.records, a.newRecords())
	}
	if a.chance(50) {
		if _, present := a.uploads[f.name]; present && a.chance(50) {
			a.remove(f.name)
		}
		what, f.name, f.hasCopies = what+" under a new name", a.newName(), true
	}
	a.note(what)
	if a.chance(15) {
		a.note("with other line ends")
		a.receive(f.name, upload{bytes: string(encode(f.name, strings.ReplaceAll(f.content(), "\n", "\r\n"))), records: f.records})
		return
	}
	a.send(f.file)
}

func (a *appender) sendNew() {
	if a.load.has("settle") && a.chance(40) {
		a.note("unsettled")
		f := file{a.newName(), a.newRecords()}
		a.receive(f.name, upload{string(f.bytes()), f.records, true})
		return
	}
	f := a.newFile()
	if a.chance(40) {
		a.note("a bad record")
		f.records[a.IntN(len(f.records))].Amount = badAmount
	}
	a.put(f.file)
}

// send may run the command while the upload has paused.
func (a *appender) send(f file) {
	if a.chance(35) && a.unlisted == nil {
		a.note("a run during an upload")
		a.receive(f.name, a.cutShort(f))
		a.judge(a.attempt(chore{command: a.load}, nil))
	}
	a.put(f)
}

// cutShort cuts a file at any byte, but often where the rest of the line is not missed.
func (a *appender) cutShort(f file) upload {
	text := string(f.bytes())
	end := a.IntN(len(text))
	if strings.HasSuffix(f.name, ".gz") {
		return upload{bytes: text[:end]}
	}
	if a.chance(50) {
		end = max(0, end+strings.IndexByte(text[end:], '\n')+a.between(-3, 1))
	}
	u := upload{bytes: text[:end]}
	for _, line := range strings.Split(u.bytes, "\n")[1:] {
		if v := strings.Split(line, ","); len(v) == 6 {
			u.records = append(u.records, record{v[0], v[1], v[2], v[3], v[4], v[5]})
		}
	}
	return u
}

func (a *appender) loseRows() {
	a.lost, a.rows = append(a.lost, a.rows...), nil
	if a.chance(50) {
		a.note("emptied")
		a.exec(`DELETE FROM t`)
		return
	}
	a.note("created anew")
	a.exec(`DROP TABLE t; ` + table{}.ddl())
}

func (a *appender) loadAll() {
	c := chore{command: a.load, records: len(a.due()) - len(a.rows), judge: a.judge, remedies: a.remedies(), setback: func() {
		if a.chance(25) && a.changed == nil && a.unlisted == nil {
			a.loseRows()
			a.lostMidway = true
		} else {
			a.sendNew()
		}
	}}
	if last := a.persist(c); a.inJobFile && last.afterSetback {
		c.setback = nil
		a.persist(c)
	}
	a.lost, a.lostMidway = nil, false
}

// wanted leaves out the records that are not to be loaded.
func (a *appender) wanted(records []record) []record {
	return slices.DeleteFunc(minus(records, a.kept), func(r record) bool { return r.Amount == badAmount && a.load.has("skip-limit") })
}

// due is what the table should hold after the next run.
func (a *appender) due() []record {
	due := slices.Clone(a.rows)
	for name, u := range a.uploads {
		if !u.unsettled && (a.changed == nil || name != a.changed.name) {
			due = append(due, minus(a.wanted(u.records), due)...)
		}
	}
	return due
}

func (a *appender) judge(e ending) {
	due, rows := a.due(), a.readTable()
	require.Empty(a.t, minus(a.rows, rows), "rows are lost")
	require.Empty(a.t, minus(rows, due), "rows are repeated, or should not be there")
	a.rows = rows
	for name, u := range a.collectArchived() {
		require.Empty(a.t, minus(a.wanted(u.records), rows), "%s is archived without these", name)
	}
	// In a job file, new input for a step that is done waits for the next run.
	if e.exit != exitOK || a.inJobFile && e.afterSetback {
		return
	}
	require.NoError(a.t, difference(rows, due), "exit 0")
	require.Nil(a.t, a.changed, "exit 0 with a file that has changed")
	ids := map[string]bool{}
	for _, r := range rows {
		require.False(a.t, ids[r.ID], "exit 0 with both a record and its first part: %v", r)
		ids[r.ID] = true
	}
	for name, u := range a.uploads {
		require.True(a.t, !a.load.has("archive") || u.unsettled || u.bytes == "", "exit 0, and %s is not archived", name)
	}
}

func (a *appender) remedies() []remedy {
	return []remedy{
		{"forget or keep", `(?:is empty|created anew).*'(files --table t --forget)'.*'(files --table t --keep)'`, a.forgetOrKeep},
		{"abandon", `(?:emptied|created again) since \d+ records? w\w+ committed.*'(abandon \d+)'`, func(m []string) {
			require.True(a.t, a.lostMidway, "no rows were lost while a load was unfinished")
			a.obey(m[1])
		}},
		{"adopt", `has rows, but no file.*'(files --table t --adopt) FILE`, func(m []string) {
			require.NotEmpty(a.t, a.unlisted)
			a.obey(m[1] + " " + strings.Join(a.unlisted, " "))
			a.unlisted = nil
		}},
		{"bad record", badRecordPattern, a.fixBadRecord},
		{"restart with the fixed copy", `go on with that load by '(restart \d+ file=\S+)'`, func(m []string) { a.obey(m[1] + " --rate=0 --lease=200ms") }},
		{"changed file", `([\w.]+) has changed since it went into.*give it another name.*'(files --table t --forget \S+)'`, a.mendChanged},
		{"torn record", `ended within line.*Delete that row, and run '(files [^']+)'`, func(m []string) {
			torn := slices.DeleteFunc(slices.Clone(a.rows), func(r record) bool { return strings.Count(r.Tag, ".") == 2 })
			require.Len(a.t, torn, 1)
			a.deleteRows(torn)
			a.obey(m[1])
		}},
		{"an older version", `(\S+) has \d+ records that start like those of.*ends sooner`, func(m []string) {
			name := filepath.Base(m[1])
			require.Empty(a.t, minus(a.wanted(a.uploads[name].records), a.rows))
			a.remove(name)
		}},
	}
}

func (a *appender) forgetOrKeep(m []string) {
	require.NotEmpty(a.t, a.lost, "no row has been lost")
	if !a.lostMidway && a.chance(50) {
		a.kept = append(a.kept, a.lost...)
		a.obey(m[2])
	} else {
		a.kept = nil
		a.obey(m[1])
	}
	a.lost = nil
}

func (a *appender) fixBadRecord(m []string) {
	fixed := a.fix(m[1], m[2])
	f := a.sent[slices.IndexFunc(a.sent, func(f *sentFile) bool { return f.name == fixed.name })]
	if f.file = fixed; a.chance(40) {
		a.note("fixed under a new name")
		a.remove(f.name)
		f.name, f.hasCopies = a.newName(), true
	}
	a.put(f.file)
}

func (a *appender) mendChanged(m []string) {
	f := a.changed
	require.NotNil(a.t, f, "no file has changed")
	require.Equal(a.t, f.name, m[1])
	if a.changed = nil; f != a.replaced {
		a.remove(f.name)
		f.name = a.newName()
		a.put(f.file)
		return
	}
	a.deleteRows(f.records)
	a.obey(m[2])
}

// deleteRows goes by the records' ids.
func (a *appender) deleteRows(records []record) {
	var ids []string
	for _, r := range records {
		ids = append(ids, r.ID)
	}
	a.exec(`DELETE FROM t WHERE id IN (` + strings.Join(ids, ", ") + `)`)
	isDeleted := func(r record) bool { return slices.Contains(ids, r.ID) }
	a.rows, a.kept = slices.DeleteFunc(slices.Clone(a.rows), isDeleted), slices.DeleteFunc(a.kept, isDeleted)
	if len(a.rows) == 0 {
		a.lost, a.lostMidway = records, true
	}
}
