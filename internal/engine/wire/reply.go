package wire

import (
	"encoding/json"
	"time"

	"github.com/tranche/tranche/internal/engine/checkpoint"
)

// Reply is what a worker tells a manager, in JSON. It only speeds up what the
// manager would learn from the ledger, so it may be lost.
type Reply struct {
	Version int    `json:"version"`
	Step    string `json:"step"`
	Epoch   int64  `json:"epoch"`
	Worker  string `json:"worker"`

	Committed []Commit `json:"committed,omitempty"`
	// LookInLedger says that the ledger has an outcome, such as a failure.
	LookInLedger bool `json:"look_in_ledger,omitempty"`
	// HandedBack is why the worker could not take a chunk. HandedBackInGo is the wording
	// for a Go program, if that differs.
	HandedBack     string `json:"handed_back,omitempty"`
	HandedBackInGo string `json:"handed_back_in_go,omitempty"`
	// StopJob asks the manager to stop the execution, and to answer once it is stopping.
	StopJob bool `json:"stop_job,omitempty"`
	// Activity makes the reply a heartbeat: why the worker still holds chunks.
	Activity Activity `json:"activity,omitempty"`
	// Describe asks the manager to answer with a part's checkpoint.Span, in JSON. A chunk
	// carries neither the hashes nor the keys of single records.
	Describe *Part `json:"describe,omitempty"`
}

// Activity is what a worker is doing with the chunks that it holds.
type Activity string

// The activities. Both are bounded, so neither is a stall.
const (
	// Working is an attempt within its timeout.
	Working Activity = "working"
	// Pausing is a wait for a retry or for the rate limit.
	Pausing Activity = "pausing"
)

// Part is some consecutive records of a chunk.
type Part struct {
	Seq   int64 `json:"seq"`
	Start int64 `json:"start"`
	Count int64 `json:"count"`
}

// Commit reports one committed chunk.
type Commit struct {
	Seq    int64             `json:"seq"`
	Digest checkpoint.Digest `json:"digest,string"`
}

// Encode returns the reply as a message.
func (r Reply) Encode() []byte {
	r.Version = replyVersion
	message, _ := json.Marshal(r) // it holds nothing that can fail
	return message
}

// DecodeReply reads a reply.
func DecodeReply(message []byte) (Reply, error) {
	var r Reply
	if json.Unmarshal(message, &r) != nil || r.Version == 0 {
		return Reply{}, ErrGarbage
	}
	if r.Version != replyVersion {
		return Reply{}, ErrVersion
	}
	return r, nil
}

// Presence is a worker's answer to discovery, in JSON.
type Presence struct {
	Worker  string    `json:"worker"`
	Started time.Time `json:"started"`
	// Jobs maps each job that it serves to its version.
	Jobs        map[string]string `json:"jobs"`
	Concurrency int               `json:"concurrency"`
	Holding     []Held            `json:"holding"`
}

// Held is a chunk that a worker has received and not yet answered.
type Held struct {
	Job       string  `json:"job"`
	Step      string  `json:"step_id"`
	Execution int64   `json:"execution"`
	Seq       int64   `json:"chunk"`
	Seconds   float64 `json:"seconds"`
}
