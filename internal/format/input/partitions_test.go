package input

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/partition"
)

var seeds = flag.Int("seeds", 200, "how many files to generate")

// feeding plays the manager and the workers for one call of Feed.
type feeding struct {
	t *testing.T
	// splitSize is 0 for a manager that reads everything.
	splitSize int64
	// unhashed is how the readers of Go jobs see files.
	unhashed bool
	// silent says that no survey is answered.
	silent bool
	// meddle, if set, sees each survey before the manager does.
	meddle func(partition.Split, *partition.Survey) error

	header  chunk.Header
	started bool
	// The notices that only partitions bring are aside from the others.
	records, notices, aside []string
	partitions              []partition.Partition
	onWorkers               int
	failure                 string
}

func addRecord(digest uint64, record []byte) uint64 {
	return format.Prefix{Digest: digest}.With(record).Digest
}

func (*feeding) TakesPartitions() (bool, error) { return true, nil }

func (f *feeding) Surveyor() *partition.Surveyor {
	if f.splitSize == 0 || !f.started {
		return nil
	}
	if f.silent {
		return &partition.Surveyor{Survey: func(ctx context.Context, _ partition.Split) (partition.Survey, error) {
			<-ctx.Done()
			return partition.Survey{}, context.Cause(ctx)
		}}
	}
	header := f.header
	return &partition.Surveyor{Timeout: time.Minute, Survey: func(ctx context.Context, split partition.Split) (partition.Survey, error) {
		var digest uint64
		s, err := Survey(ctx, header, split, func(record []byte) { digest = addRecord(digest, record) })
		if s.Digest = digest; err == nil && f.meddle != nil {
			err = f.meddle(split, &s)
		}
		return s, err
	}}
}

func (f *feeding) Partition(p partition.Partition) error {
	var read partition.Partition
	require.NoError(f.t, visitPartition(f.t.Context(), &partition.Assignment{Partition: p, Header: f.header}, func(r *format.Record) error {
		read.Records, read.Digest, read.LastLine = read.Records+1, addRecord(read.Digest, r.Bytes), r.Line
		return f.add(chunk.Record{Bytes: r.Bytes, Line: r.Line}, r.Fault)
	}))
	require.Equal(f.t, partition.Partition{Records: p.Records, Digest: p.Digest, LastLine: p.LastLine}, read)
	f.partitions, f.onWorkers = append(f.partitions, p), f.onWorkers+int(p.Records)
	return nil
}

func (f *feeding) add(r chunk.Record, fault error) error {
	f.records, f.started = append(f.records, fmt.Sprintf("%d %q %v", r.Line, r.Bytes, fault)), true
	return nil
}

func (f *feeding) notify(n notice.Notice) {
	if text := n.String(); strings.Contains(text, "the workers") {
		f.aside = append(f.aside, text)
	} else {
		f.notices = append(f.notices, text)
	}
}

func (f *feeding) run(t *testing.T, o format.Options) *feeding {
	objects, err := location.List(t.Context(), o.Path)
	if f.t = t; err == nil && !f.unhashed {
		_, err = location.Fingerprint(t.Context(), objects)
	}
	require.NoError(t, err)
	in, err := OpenObjects(t.Context(), o, objects, &jobctx.ReaderLink{Outlet: f})
	if err == nil {
		defer in.Close()
		in.splitSize = max(f.splitSize, 1)
		err = Feed(t.Context(), in, f.notify, &chunk.Feed[struct{}]{
			Header: func(h chunk.Header) error { f.header, f.started = h, false; return nil },
			Raw:    func(r chunk.Record) error { return f.add(r, nil) },
			Reject: f.add,
		})
	}
	if err != nil {
		f.failure = err.Error()
	}
	return f
}

// requireSame runs f, and holds it to what the manager finds alone.
func (f *feeding) requireSame(t *testing.T, o format.Options) *feeding {
	t.Helper()
	want := new(feeding).run(t, o)
	f.run(t, o)
	require.Equal(t, want.failure, f.failure)
	require.Equal(t, want.records, f.records)
	require.Equal(t, want.notices, f.notices)
	return f
}

func save(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A kindOfFile has plain lines, and odd ones that may follow the first few.
type kindOfFile struct {
	options       format.Options
	header, plain string
	odd           []string
}

var oddInAnyFile = []string{"", "", " ", "\r", "\n\n", "\x1a", "# remark", "#fff", "##", "Zoë", "caf\xe9", strings.Repeat("long", 40)}

var kindsOfFile = []kindOfFile{
	{header: "id,name,note", plain: "%d,ann,x", odd: []string{
		"1,\"a\n2,b,c\n3,d\",e", "1,a,\"b\r\n2,c,d\"", "1,\"\n\",\"\n\"", "1,\"a,\",\"\"\"\n\"\"\"", `1,12" pipe,x`, `1,"stray,x`, `1,a,b"`, "1,\"\n# a\n\n\",b",
		`1,"a \"b\" c",d`, `1,a\\b,c`, `1,\N,c`, `1,C:\dir\x,c`, ",,", "id,name,note", "Total,1,2", "#1,a,b",
	}},
	{header: "id\tname", plain: "%d\tann", odd: []string{`1	a\tb`, `1	\N`, `1	a\qb`, "1\t\"a\n2\tb\"", "\t"}},
	{options: format.Options{Escape: "backslash"}, header: "id\tname", plain: "%d\tann", odd: []string{"1\ta\\\n2\tb", "1\ta\r\\\nb", "1\ta\\\r\nb", `1	a\\`, `1	"a"`, `1	\"`, `\.`, "\t"}},
	{options: format.Options{Escape: "backslash-quoted"}, header: "id,name", plain: `%d,"ann"`, odd: []string{"1,\"a\\\"\n2,b\"", "1,\"\\\n\"", `1,"\\"`, `1,\N`}},
	{options: format.Options{Delimiter: "||", Nulls: []string{`\N`}}, header: "id||name", plain: "%d||ann", odd: []string{"1||\"a\n||\"", "1|\"a", `1||\N`, "||"}},
	{options: format.Options{NoQuotes: true}, header: "id;name", plain: "%d;ann", odd: []string{`1;"a`, `1;b"`}},
	{header: "id", plain: "%d", odd: []string{"", "\"\n\n\"", `""`}},
	{options: format.Options{Escape: "backslash", Delimiter: "tab"}, header: "id", plain: "%d", odd: []string{"", `\N`, `\.`}},
	{options: format.Options{Format: "jsonl"}, header: `{"id":0}`, plain: `{"id":%d}`, odd: []string{`{"id":"`, `{"id":"\n"}`, "[1]"}},
	{options: format.Options{Widths: []int{4, 4}}, header: "id  name", plain: "%-4dann", odd: []string{`1   "`, "id  name", "sum 5"}},
}

func (k kindOfFile) generate(random *rand.Rand) (string, format.Options) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	// A few oddities to a file, so that one does not hide the effects of the others.
	odd := []string{pick(k.odd...), pick(k.odd...), pick(k.odd...), pick(oddInAnyFile...), pick(oddInAnyFile...)}
	ends := [][]string{{"\n"}, {"\r\n"}, {"\r"}, {"\n", "\r\n", "\r"}}[random.IntN(4)]
	text, rarity := pick("", "", "\ufeff")+k.header, 2+random.IntN(30)
	for i := range 40 + random.IntN(100) {
		if text += pick(ends...); i > 15 && random.IntN(rarity) == 0 {
			text += pick(odd...)
		} else {
			text += fmt.Sprintf(k.plain, i)
		}
	}
	k.options.Comment, k.options.SkipFooter = pick("", "", "#", "# "), max(random.IntN(9)-5, 0)
	return text + pick("", pick(ends...), "\n"+pick(odd...)+"\n\n"), k.options
}

func TestPartitionsHaveTheRecordsAndNoticesOfAWholeReading(t *testing.T) {
	t.Parallel()
	var records, onWorkers int
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		text, options := kindsOfFile[seed%len(kindsOfFile)].generate(random)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			options.Path = save(t, "in", text)
			f := (&feeding{splitSize: 8 + random.Int64N(150), unhashed: random.IntN(4) == 0}).requireSame(t, options)
			records, onWorkers = records+len(f.records), onWorkers+f.onWorkers
		})
	}
	t.Logf("%d of %d records were in partitions", onWorkers, records)
	assert.Greater(t, onWorkers*2, records)
}

// rowsOf repeats a row for more than a block, which is all that detection sees.
func rowsOf(row string) string { return strings.Repeat(row, driver.BlockSize/len(row)+100) }

func TestWhatStartsLateInAFile(t *testing.T) {
	t.Parallel()
	var zipped bytes.Buffer
	plain := rowsOf("1," + strings.Repeat("a", 500) + "\n")
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte("id,name\n" + plain))
	require.NoError(t, writer.Close())
	for name, c := range map[string]struct {
		text, says string
		// share is the least of the records that the workers read, in percent.
		share int
	}{
		"UTF-8":                      {text: "id,name\n" + plain + plain + "2,Zoë\n" + plain + "3,caf\xe9\n" + plain, share: 80},
		"Windows-1252":               {text: "id,name\n" + plain + plain + "2,caf\xe9\n" + plain + "3,Zoë\n", says: "as it is in windows-1252, not UTF-8", share: 50},
		"escapes":                    {text: "id,name\n" + plain + "2,\"a \\\"b\\\" c\"\n" + plain + "3,a\\\\b\n" + plain, share: 80},
		"a NULL of COPY's":           {text: "id,name\n" + plain + "2,\\N\n" + plain, share: 80},
		"a path, and then that NULL": {text: "id,name\n" + plain + "2,C:\\dir\\x\n" + plain + "3,\\N\n" + plain, share: 80},
		"quotes that hold rows":      {text: "id,name\n" + plain + rowsOf("2,\""+strings.Repeat("3,b\n", 20)+"4,c\"\n"), share: 80},
		"a record of several splits": {text: "id,name\n" + plain + "2,\"" + plain + "\"\n" + plain, share: 70},
		"a quote that is not closed": {text: "id,name\n" + plain + "2,\"" + plain, share: 70},
		"gzip":                       {text: zipped.String(), says: "as it is compressed"},
		"an array":                   {text: "[" + rowsOf(`{"a":"`+strings.Repeat("a", 500)+"\"},\n") + "{}]", says: "as its records are not lines"},
	} {
		t.Run(name, func(t *testing.T) {
			f := (&feeding{splitSize: 32 << 10}).requireSame(t, format.Options{Path: save(t, "in", c.text)})
			assert.GreaterOrEqual(t, f.onWorkers*100, c.share*len(f.records))
			assert.Contains(t, strings.Join(f.aside, "\n"), c.says)
		})
	}
}

func numbered(rows int) string {
	text := []byte("id,name\n")
	for i := range rows {
		text = fmt.Appendf(text, "%d,ann\n", i)
	}
	return string(text)
}

func TestTheManagerReadsWhatNoSurveyCovers(t *testing.T) {
	t.Parallel()
	options := format.Options{Path: save(t, "in.csv", numbered(3000))}
	for says, meddle := range map[string]func(*partition.Survey) error{
		"no such share":     func(*partition.Survey) error { return errors.New("no such share") },
		"answered in time":  func(*partition.Survey) error { return partition.ErrNoAnswer },
		"finds other bytes": func(s *partition.Survey) error { s.Blocks[0]++; s.Version += "0"; return nil },
	} {
		for _, unhashed := range []bool{false, true} {
			f := &feeding{splitSize: 50, unhashed: unhashed, meddle: func(split partition.Split, s *partition.Survey) error {
				if split.From < 500 {
					return meddle(s)
				}
				return nil
			}}
			f.requireSame(t, options)
			require.Len(t, f.aside, 2)
			assert.Contains(t, f.aside[0], says)
			assert.Greater(t, f.partitions[0].FirstLine, int64(60))
		}
	}
	assert.Len(t, (&feeding{splitSize: 50, silent: true}).requireSame(t, options).aside, 1)
}

func TestAChangeIsFoundBeforeOrAfterItsSurvey(t *testing.T) {
	t.Parallel()
	text := "id,name\n" + rowsOf("1,ann\n") + rowsOf("2,bob\n")
	path := save(t, "in.csv", text)
	f := (&feeding{splitSize: 64 << 10}).run(t, format.Options{Path: path})
	// The records are the same, but not their lines.
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "\n", "\r")), 0o600))
	err := ReadPartition(t.Context(), &partition.Assignment{Partition: f.partitions[0], Header: f.header}, nil)
	require.ErrorIs(t, err, partition.ErrUnreachable)
	require.ErrorIs(t, err, guard.ErrChanged)

	for _, unhashed := range []bool{false, true} {
		path := save(t, "in.csv", text)
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		var grown atomic.Bool
		f := &feeding{splitSize: 64 << 10, unhashed: unhashed, meddle: func(split partition.Split, _ *partition.Survey) error {
			if split.To < int64(len(text)) || grown.Swap(true) {
				return nil
			}
			file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
			_, _ = file.WriteString("3,cy\n")
			return errors.Join(err, file.Close())
		}}
		assert.Contains(t, f.run(t, format.Options{Path: path}).failure, guard.ErrChanged.Error())
	}
}
