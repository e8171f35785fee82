package nights

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A story is one seed of a model of a single feature. This file is what those models share.
type story struct {
	*site
	dice
	seed    uint64
	dialect dialect
	// inJobFile says that each command is run as a step of a job file.
	inJobFile bool
}

// tell runs a model. Four seeds in a row have each database, with and without a job file.
func tell(t *testing.T, usual []uint64, model func(*story)) {
	eachSeed(t, usual, func(trace *trace, seed uint64, counts *tally) {
		s := &story{site: &site{t: trace, dir: trace.TempDir(), tally: counts}, dice: newDice(seed), seed: seed, dialect: dialects[seed%2], inJobFile: seed/2%2 == 1}
		s.url = s.newDatabase(s.dialect)
		s.db = testbed.Open(trace, s.url)
		s.command("migrate")
		s.note(fmt.Sprintf("%s, job file %t", s.dialect, s.inJobFile))
		if s.inJobFile {
			s.exec(`CREATE TABLE marks (instance bigint, step text)`)
		}
		model(s)
	})
}

func (s *story) newDatabase(d dialect) string {
	if d == sqlite {
		return testbed.SQLite(s.t)
	}
	return testbed.Postgres(s.t)
}

// note puts what has happened in the trace and the tally.
func (s *story) note(what string) {
	s.t.Log("*", what)
	s.tally.add(what)
}

// nights gives each night its own dice, so that its events do not depend on the timing of the last.
func (s *story) nights(count int, night func(number int)) {
	for number := 1; number <= count; number++ {
		s.t.Log("--- night", number)
		s.dice = newDice(s.seed<<8 + uint64(number))
		night(number)
	}
}

func (s *story) path(name string) string { return filepath.Join(s.dir, name) }

func (s *story) writeFile(name string, content []byte) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	require.NoError(s.t, os.WriteFile(s.path(name), content, 0o600))
}

// readFolder returns the content of the files that are not hidden, by name.
func (s *story) readFolder(folder string) map[string]string {
	paths, err := filepath.Glob(s.path(folder + "/[^.]*"))
	require.NoError(s.t, err)
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(s.t, err)
		files[filepath.Base(path)] = string(content)
	}
	return files
}

func (s *story) texts(query string) []string { return testbed.Query[string](s.t, s.db, query) }

// An ending is what was seen of one command.
type ending struct {
	exit                int
	Instance, Execution int64
	Read                int
	Error               string
	log                 string
	// isRetry says that the last command did not exit 0, and afterSetback that the
	// input or the table has changed since one that was interrupted.
	isRetry, afterSetback bool
	// wasDone says that it found the work of an interrupted command complete.
	wasDone bool
}

func (e ending) interrupted() bool { return e.exit == exitKilled || e.exit == exitStopped }

// A remedy is a kind of message. follow requires that it is true, and does what it advises.
type remedy struct {
	name, pattern string
	follow        func(groups []string)
}

// A chore is a command that the operator runs until it exits 0.
type chore struct {
	command *command
	// records is about how many it has to write.
	records int
	// judge is the oracle. It is given every ending.
	judge    func(ending)
	remedies []remedy
	// setback may change things after an interruption.
	setback func()
	// meanwhile is called again and again while the command runs, which is then slowed.
	meanwhile func(headway)
}

// persist interrupts a chore, and follows its messages. It returns the last ending.
func (s *story) persist(c chore) ending {
	interruptions := s.randomInterruptions(c.records)
	var last ending
	for attempts := range maxAttempts {
		var strike *interruption
		if len(interruptions) > 0 {
			strike = interruptions[0]
		}
		e := s.attempt(c, strike)
		e.isRetry, e.afterSetback = attempts > 0, last.afterSetback
		// The command before was killed too late to matter.
		if e.exit == exitComplete && c.command.runID != 0 && e.isRetry {
			e.exit = exitOK
		}
		require.True(s.t, e.isRetry || !e.wasDone, "no run has been cut off")
		c.judge(e)
		switch {
		case e.exit == exitOK:
			return e
		case e.interrupted():
			require.NotNil(s.t, strike, "nothing has stopped it")
			if interruptions = interruptions[1:]; strike.hasSetback && c.setback != nil {
				c.setback()
				e.afterSetback = true
			}
		case e.exit == exitRunning:
			require.True(s.t, last.interrupted(), "nothing else has been running")
			s.awaitLeases()
		default:
			s.follow(c.remedies, e.Error)
		}
		last = e
	}
	require.FailNow(s.t, "following the advice leads nowhere")
	return last
}

func (s *story) follow(remedies []remedy, message string) {
	for _, r := range remedies {
		if groups := regexp.MustCompile(r.pattern).FindStringSubmatch(message); groups != nil {
			s.note("advice: " + r.name)
			r.follow(groups)
			return
		}
	}
	require.FailNow(s.t, "the operator does not know what to do", message)
}

// obey runs a command that a message has quoted.
func (s *story) obey(quoted string) { s.command(strings.Fields(quoted)...) }

// attempt runs a chore's command once. strike may be nil.
func (s *story) attempt(c chore, strike *interruption) ending {
	chunkSize, rate := pick(s.dice, []int{2, 7, 1000}), 0
	if strike != nil {
		chunkSize, rate = min(chunkSize, 3), strike.rate()
	} else if c.meanwhile != nil {
		chunkSize, rate = 7, 6*c.records
	}
	tuning := fmt.Sprintf("--chunk-size=%d --rate=%d --concurrency=%d --lease=200ms --json", chunkSize, rate, pick(s.dice, []int{1, 4}))
	before := testbed.Get[int64](s.t, s.db, `SELECT coalesce(max(job_execution_id), 0) FROM tranche_execution`)
	p := s.start(append(s.args(c.command), strings.Fields(tuning)...)...)
	s.until("there is nothing more to do to the command", func() bool {
		if strike == nil && c.meanwhile == nil {
			return true
		}
		made := s.headwayAfter(before)
		if strike != nil && made.Records >= strike.Records && made.Steps >= strike.Steps {
			time.Sleep(strike.delay)
			p.Signal(strike.signal)
			s.t.Logf("%v, after %+v", strike.signal, made)
			strike = nil
		} else if c.meanwhile != nil {
			c.meanwhile(made)
		}
		return p.Ended()
	})
	e := s.endingOf(p)
	if s.inJobFile {
		s.checkMarks(e)
	}
	return e
}

func (s *story) endingOf(p *program.Process) ending {
	s.await(p)
	e := ending{exit: p.ExitCode(), log: p.Stderr.String()}
	if e.interrupted() {
		s.awaitTransactions()
	} else {
		require.NoError(s.t, json.Unmarshal([]byte(p.Stdout.String()), &e), p.Transcript())
	}
	if e.wasDone = e.exit == exitRefused && strings.Contains(e.Error, "If this is that run again, there is nothing left to do"); e.wasDone {
		e.exit = exitOK
	}
	s.t.Logf("exit %d, execution %d, read %d\n%s", e.exit, e.Execution, e.Read, e.log)
	s.tally.add("exit " + strconv.Itoa(e.exit))
	return e
}

// abandonLatest gives up the command's latest execution, unless that has completed.
func (s *story) abandonLatest() {
	s.awaitLeases()
	for _, id := range s.texts(`SELECT CAST(job_execution_id AS text) FROM batch_job_execution
		WHERE job_execution_id = (SELECT max(job_execution_id) FROM batch_job_execution) AND status NOT IN ('COMPLETED', 'ABANDONED')`) {
		s.note("abandoned")
		s.command("abandon", id)
	}
}
