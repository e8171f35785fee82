package nights

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
)

const badAmount = "lots"

// An upload is a file as its sender has left it.
type upload struct {
	bytes     string
	records   []record
	unsettled bool
}

// inbox is the folder of a load with --new-files, and the oracle of its archive.
type inbox struct {
	*story
	load     *command
	uploads  map[string]upload
	archived map[string]string
	batches  int
}

func newInbox(s *story, m mode) *inbox {
	in := &inbox{story: s, uploads: map[string]upload{}, archived: map[string]string{}}
	in.load = &command{verb: "load", flags: flags{"file": "in/*.csv*", "table": "t", "mode": string(m), "new-files": "true"}}
	s.perhaps(50, in.load, "archive", "done")
	s.perhaps(40, in.load, "settle", "1h")
	s.perhaps(25, in.load, "atomic", "true")
	require.NoError(s.t, os.Mkdir(s.path("in"), 0o700))
	return in
}

func (in *inbox) names() []string { return slices.Sorted(maps.Keys(in.uploads)) }

// newRecords have ids and tags that no others have.
func (in *inbox) newRecords() []record {
	in.batches++
	records := make([]record, in.between(4, 40))
	for i := range records {
		records[i] = record{ID: strconv.Itoa(1000*in.batches + i), Code: "c", Region: "1", Amount: "1", Tag: fmt.Sprintf("%d.%d.", in.batches, i)}
	}
	return records
}

func (in *inbox) put(f file) {
	in.receive(f.name, upload{bytes: string(f.bytes()), records: f.records})
}

func (in *inbox) receive(name string, u upload) {
	in.t.Logf("%s has %d bytes, unsettled %t: %v", name, len(u.bytes), u.unsettled, u.records)
	in.uploads[name] = u
	in.writeFile("in/"+name, []byte(u.bytes))
	if !u.unsettled {
		require.NoError(in.t, os.Chtimes(in.path("in/"+name), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
}

func (in *inbox) remove(name string) {
	in.t.Log(name, "is removed")
	delete(in.uploads, name)
	require.NoError(in.t, os.Remove(in.path("in/"+name)))
}

func (in *inbox) settleAll() {
	for name, u := range in.uploads {
		if u.unsettled {
			u.unsettled = false
			in.receive(name, u)
		}
	}
}

// collectArchived requires that no file is lost, changed or replaced, and returns those that have moved.
func (in *inbox) collectArchived() map[string]upload {
	present, archived := in.readFolder("in"), in.readFolder("done")
	var arrived, left []string
	for name, bytes := range archived {
		if _, known := in.archived[name]; !known {
			in.archived[name], arrived = bytes, append(arrived, bytes)
		}
	}
	require.Equal(in.t, in.archived, archived, "an archived file has been replaced")
	moved := map[string]upload{}
	for name, u := range in.uploads {
		if _, stays := present[name]; !stays {
			moved[name], left = u, append(left, u.bytes)
			delete(in.uploads, name)
			in.tally.add("files archived")
		}
	}
	require.NoError(in.t, difference(arrived, left), "the archive has not gained just what the folder has lost")
	return moved
}

// fix mends the bad record that a message has named.
func (in *inbox) fix(name, line string) file {
	number, _ := strconv.Atoi(line)
	f := file{name, slices.Clone(in.uploads[name].records)}
	require.Equal(in.t, badAmount, f.records[number-2].Amount)
	f.records[number-2].Amount = "2"
	return f
}

const badRecordPattern = `([\w.]+) line (\d+).*` + badAmount
