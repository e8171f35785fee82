package fakedoris

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// A Fault is what goes wrong with one load.
type Fault string

// The faults.
const (
	NoFault Fault = "no fault"

	FrontendFails  Fault = "the frontend fails"
	FrontendIsBusy Fault = "the frontend is busy"
	NotJSON        Fault = "the answer is not JSON"
	BadLocation    Fault = "the redirect is malformed"

	FailAtOnce     Fault = "fail before the label is taken"
	DropAtOnce     Fault = "hang up before the label is taken"
	DropInBody     Fault = "hang up within the body"
	Abort          Fault = "abort and say Fail"
	AbortLater     Fault = "hang up, and abort later"
	CommitLater    Fault = "hang up, and commit later"
	CommitThenDrop Fault = "commit and hang up"
	CommitThenFail Fault = "commit and say Fail"
	PublishLater   Fault = "say Publish Timeout"
	LoseARow       Fault = "commit all but a row"
)

// A Point is a moment in a load.
type Point string

// The points, in their order.
const (
	Arrived   Point = "the request has come"
	Labelled  Point = "it holds its label"
	InBody    Point = "its first byte is in"
	Received  Point = "its last byte is in"
	Committed Point = "it has committed"
)

// Points lists them.
var Points = []Point{Arrived, Labelled, InBody, Received, Committed}

type transaction struct {
	label, state string
	// later are the states that it moves to, one each time that it is asked after.
	later   []string
	publish func()
}

func (t *transaction) isRunning() bool { return t.state == "PREPARE" || t.state == "PRECOMMITTED" }

// The methods from here to takeFault need the lock.

func (s *Server) move(t *transaction, state string) {
	if t.state = state; state == "VISIBLE" {
		t.publish()
	}
	if state == "VISIBLE" || state == "ABORTED" {
		t.later, t.publish, s.ended = nil, nil, append(s.ended, t)
		s.forget()
	}
}

func (s *Server) abort(t *transaction) {
	if t.isRunning() {
		s.move(t, "ABORTED")
	}
}

func (s *Server) forget() {
	for ; len(s.ended) > s.keep; s.ended = s.ended[1:] {
		if oldest := s.ended[0]; s.labels[oldest.label] == oldest {
			delete(s.labels, oldest.label)
		}
	}
}

// takeFault returns the next fault, if it is among those given or none are.
func (s *Server) takeFault(r *http.Request, among ...Fault) (fault Fault) {
	s.locked(func() {
		if r.ContentLength > 0 && len(s.faults) > 0 && (among == nil || slices.Contains(among, s.faults[0])) {
			fault, s.faults = s.faults[0], s.faults[1:]
		}
	})
	return fault
}

func (s *Server) reach(r *http.Request, point Point) {
	var hook func(Point)
	if s.locked(func() { hook = s.hook }); hook != nil && r.ContentLength > 0 {
		hook(point)
	}
}

var (
	validLabel = regexp.MustCompile(`^[-\w:]{1,128}$`)
	settings   = map[string]string{
		"Expect": "100-continue", "format": "json", "read_json_by_line": "true", "num_as_string": "true",
		"strict_mode": "true", "max_filter_ratio": "0", "timezone": "UTC", "group_commit": "off_mode",
	}
)

func checkHeaders(r *http.Request) (timeout time.Duration, misuse string) {
	for name, value := range settings {
		if r.Header.Get(name) != value {
			return 0, name + " is not " + value
		}
	}
	switch seconds, _ := strconv.Atoi(r.Header.Get("timeout")); {
	case seconds <= 0:
		return 0, "there is no timeout"
	case r.Header.Get("Content-Length") == "":
		return 0, "there is no Content-Length"
	case !validLabel.MatchString(r.Header.Get("label")):
		return 0, "the label is not valid"
	default:
		return time.Duration(seconds) * time.Second, ""
	}
}

func failure(message string) object { return object{"Status": "Fail", "Message": message} }

func (s *Server) load(w http.ResponseWriter, r *http.Request) {
	answer := s.answer(r)
	if answer == nil {
		panic(http.ErrAbortHandler)
	}
	answer["Label"] = r.Header.Get("label")
	reply(w, answer)
}

// answer returns nil to hang up.
func (s *Server) answer(r *http.Request) object {
	s.reach(r, Arrived)
	table, fault := s.table(r), s.takeFault(r)
	timeout, misuse := checkHeaders(r)
	switch {
	case misuse != "":
		s.noteMisuse(misuse)
		return failure(misuse)
	case table == nil:
		return failure("[ANALYSIS_ERROR]unknown table")
	case fault == FailAtOnce:
		return failure("[INTERNAL_ERROR]current running txns on db is larger than limit")
	case fault == DropAtOnce:
		return nil
	}
	t, existing := s.begin(r.Header.Get("label"))
	if t == nil {
		return object{"Status": "Label Already Exists", "ExistingJobStatus": existing, "Message": "[LABEL_ALREADY_EXISTS]"}
	}
	abort := func() { s.locked(func() { s.abort(t) }) }
	defer time.AfterFunc(timeout, abort).Stop()
	s.reach(r, Labelled)

	body := make([]byte, r.ContentLength)
	n, err := io.ReadFull(r.Body, body[:min(1, len(body))])
	if err == nil {
		s.reach(r, InBody)
	}
	if err == nil && fault != DropInBody {
		_, err = io.ReadFull(r.Body, body[n:])
	}
	if err != nil || fault == DropInBody {
		abort()
		return nil
	}
	s.noteBody(t.label, body)
	s.checkColumns(r.Header.Get("columns"), body)
	s.reach(r, Received)
	if answer := s.filter(table, body); answer != nil {
		abort()
		return answer
	}
	answer := s.end(t, table, body, fault)
	s.reach(r, Committed)
	return answer
}

// begin takes a label, or says how its holder stands.
func (s *Server) begin(label string) (t *transaction, existing string) {
	s.locked(func() {
		switch holder := s.labels[label]; {
		case holder == nil || holder.state == "ABORTED":
			t = &transaction{label: label, state: "PREPARE"}
			s.labels[label] = t
		default:
			existing = cmp.Or(map[string]string{"PREPARE": "RUNNING", "PRECOMMITTED": "PRECOMMITTED"}[holder.state], "FINISHED")
		}
	})
	return t, existing
}

func (s *Server) noteBody(label string, body []byte) {
	hash := xxh3.Hash(body)
	s.locked(func() {
		if earlier, known := s.bodies[label]; known && earlier != hash {
			s.misuses = append(s.misuses, "label "+label+" came with two bodies")
		} else if len(body) > 0 {
			s.bodies[label] = hash
		}
	})
}

// checkColumns goes by the first row. Doris ignores a key that the header lacks, and gives
// no default to a column that it has.
func (s *Server) checkColumns(header string, body []byte) {
	first, _, _ := bytes.Cut(body, []byte{'\n'})
	var values map[string]json.RawMessage
	if json.Unmarshal(first, &values) != nil {
		return // there is none, or it will be filtered
	}
	names := strings.Split(strings.Trim(header, "`"), "`,`")
	if slices.Sort(names); !slices.Equal(names, slices.Sorted(maps.Keys(values))) {
		s.noteMisuse("the columns are " + header + ", and a row is " + string(first))
	}
}

// filter returns the answer to a body that has bad rows, or nil.
func (s *Server) filter(table Table, body []byte) object {
	var log string
	total, filtered := 0, 0
	for line := range bytes.Lines(body) {
		total++
		if err := table.Check(line); err != nil {
			if filtered++; filtered <= 50 {
				log += fmt.Sprintf("Reason: %v. src line [%s];\n", err, bytes.TrimSpace(line))
			}
		}
	}
	if filtered == 0 {
		return nil
	}
	s.locked(func() { s.errorLog = log })
	return object{
		"Status": "Fail", "Message": "[DATA_QUALITY_ERROR]too many filtered rows", "ErrorURL": "http://" + s.backend.Addr().String() + "/api/_load_error_log?file=last",
		"NumberTotalRows": total, "NumberLoadedRows": total - filtered, "NumberFilteredRows": filtered,
	}
}

// end commits a body that is whole and good, unless the fault says otherwise.
func (s *Server) end(t *transaction, table Table, body []byte, fault Fault) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := bytes.Count(body, []byte{'\n'})
	if fault == LoseARow {
		_, body, _ = bytes.Cut(body, []byte{'\n'})
	}
	answer := object{"Status": "Success", "Message": "OK", "NumberTotalRows": total, "NumberLoadedRows": bytes.Count(body, []byte{'\n'})}
	if fault == Abort || !t.isRunning() {
		s.abort(t)
		return failure("[ABORTED]the transaction was aborted")
	}
	switch t.publish = func() { table.Add(body) }; fault {
	case AbortLater:
		t.later = []string{"PRECOMMITTED", "ABORTED"}
		return nil
	case CommitLater:
		t.later = []string{"PRECOMMITTED", "COMMITTED", "VISIBLE"}
		return nil
	case PublishLater:
		t.state, t.later, answer["Status"] = "COMMITTED", []string{"COMMITTED", "VISIBLE"}, "Publish Timeout"
		return answer
	}
	switch s.move(t, "VISIBLE"); fault {
	case CommitThenDrop:
		return nil
	case CommitThenFail:
		return failure("[THRIFT_RPC_ERROR]the commit was not answered")
	}
	return answer
}
