package partition

import (
	"context"
	"errors"
	"time"
)

// A manager cannot know where a file's records are without reading them. So workers survey
// the file, split by split, and the manager makes a partition of each survey that starts
// where its last record ended.

// A Split asks for the records that end after offset From, and no later than To.
type Split struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Offset and Length are the whole blocks to read, which start before From.
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
	// Comment starts the lines that are left out.
	Comment []byte `json:"comment,omitempty"`
	// Watched, unless it is 0, is the byte that a record may be warned of.
	Watched byte `json:"watched,omitempty"`
}

// A Survey is what a worker has found in a split. Its lines count from 0 at Start.
type Survey struct {
	Evidence
	// Start is a guess. If a record does end there, all the rest is exact.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Hash is that of the bytes between the two.
	Hash uint64 `json:"hash"`
	// Records is 0 if the manager must read the split itself.
	Records int64  `json:"records"`
	Digest  uint64 `json:"digest"`
	Lines   int64  `json:"lines"`

	// Blanks and Comments count the lines that are left out, and Tags the records that
	// start like #fff.
	Blanks   int64 `json:"blanks,omitempty"`
	Comments int64 `json:"comments,omitempty"`
	Tags     int64 `json:"tags,omitempty"`
	NotASCII bool  `json:"not_ascii,omitempty"`
	// Samples has the first record of each kind that the manager may warn of, and Last
	// the start of the last record.
	Samples []Sample `json:"samples,omitempty"`
	Last    Sample   `json:"last"`
}

// A Sample is one record of a survey.
type Sample struct {
	Bytes []byte `json:"bytes"`
	Line  int64  `json:"line"`
	// Joined says that it has several lines.
	Joined bool `json:"joined,omitempty"`
}

// Evidence shows which version of a file a worker has read.
type Evidence struct {
	// Blocks are the hashes of those that were read.
	Blocks []uint64 `json:"blocks"`
	// Version is for a manager that has no hashes, such as the file's size and time.
	Version string `json:"version"`
}

// A Surveyor has workers survey one file.
type Surveyor struct {
	// Survey asks some worker, and waits until its context ends. Goroutines may share it.
	Survey func(context.Context, Split) (Survey, error)
	// Timeout is how long the reader may wait for a survey, once it needs that one.
	Timeout time.Duration
}

// ErrNoAnswer marks the error of a survey that was waited for in vain.
var ErrNoAnswer = errors.New("no worker has answered in time")

// A FileOutlet also takes the partitions of files.
type FileOutlet interface {
	Outlet
	// Surveyor is for the file of the last header. It is nil unless access is Granted, and
	// until a record of that file has been passed on.
	Surveyor() *Surveyor
}
