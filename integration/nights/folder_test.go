package nights

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// everyFile is the glob for all of the folder.
const everyFile = "*.csv*"

// A file is a name in the folder, with what it held at some time.
type file struct {
	name    string
	records []record
}

func (f file) content() string {
	var text strings.Builder
	fmt.Fprintln(&text, header)
	for _, r := range f.records {
		fmt.Fprintln(&text, r)
	}
	return text.String()
}

func (f file) bytes() []byte { return encode(f.name, f.content()) }

// encode compresses text if the name says so.
func encode(name, text string) []byte {
	if !strings.HasSuffix(name, ".gz") {
		return []byte(text)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(text)) // into memory
	_ = packer.Close()
	return packed.Bytes()
}

// input is the files of one command, in order.
type input []file

func (in input) records() (all []record) {
	for _, f := range in {
		all = append(all, f.records...)
	}
	return all
}

func (in input) content() (all string) {
	for _, f := range in {
		all += f.content()
	}
	return all
}

func (in input) names() (names []string) {
	for _, f := range in {
		names = append(names, f.name)
	}
	return names
}

// find returns the file that a message names, or the zero file.
func (in input) find(path string) file {
	if i := slices.Index(in.names(), filepath.Base(path)); i >= 0 {
		return in[i]
	}
	return file{}
}

// versionOf returns the file that is old, or a copy of it that may have been edited.
func (in input) versionOf(old file) (file, bool) {
	for _, f := range in {
		if len(f.records) > 0 && len(old.records) > 0 && f.records[0].Tag == old.records[0].Tag {
			return f, true
		}
	}
	return file{}, false
}

// folder is the drop folder. It remembers what it has written, and never reads.
type folder struct {
	t     testing.TB
	dir   string
	files map[string][]record
	added int
}

func newFolder(t testing.TB) *folder {
	return &folder{t: t, dir: t.TempDir(), files: map[string][]record{}}
}

func (d *folder) path(name string) string { return filepath.Join(d.dir, name) }
func (d *folder) names() []string         { return slices.Sorted(maps.Keys(d.files)) }

// write overwrites a file in place.
func (d *folder) write(name string, records []record) {
	d.files[name] = records
	require.NoError(d.t, os.WriteFile(d.path(name), file{name, records}.bytes(), 0o600))
	d.t.Logf("%s has %d records: %v", name, len(records), records)
}

// newName sorts after all others.
func (d *folder) newName(suffix string) string {
	d.added++
	return fmt.Sprintf("%02d%s", d.added, suffix)
}

func (d *folder) add(suffix string, records []record) (name string) {
	name = d.newName(suffix)
	d.write(name, records)
	return name
}

// grow appends to a file, which is whole at every moment.
func (d *folder) grow(name string, records []record) {
	d.files[name] = slices.Concat(d.files[name], records)
	out, err := os.OpenFile(d.path(name), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(d.t, err)
	defer out.Close()
	lines := strings.TrimPrefix(file{name, records}.content(), header+"\n")
	_, err = out.Write(encode(name, lines))
	require.NoError(d.t, err)
	d.t.Logf("%s grows by %v", name, records)
}

// tear cuts a file at any byte, until it is written again.
func (d *folder) tear(name string, dice dice) {
	require.NoError(d.t, os.Truncate(d.path(name), dice.Int64N(int64(len(file{name, d.files[name]}.bytes())))))
}

func (d *folder) rename(old string) (name string) {
	name = d.newName(strings.TrimLeft(old, "0123456789"))
	require.NoError(d.t, os.Rename(d.path(old), d.path(name)))
	d.files[name] = d.files[old]
	delete(d.files, old)
	d.t.Logf("%s becomes %s", old, name)
	return name
}

// resolve returns the files that a command would read now. It leaves out any that are missing.
func (d *folder) resolve(names []string) (in input) {
	if slices.Contains(names, everyFile) {
		names = d.names()
	}
	for _, name := range names {
		if records, found := d.files[name]; found {
			in = append(in, file{name, records})
		}
	}
	return in
}
