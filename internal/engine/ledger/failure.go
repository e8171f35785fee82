package ledger

import (
	"cmp"
	"sync"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Failure is why a chunk cannot be committed.
type Failure struct {
	Message string `json:"message"`
	// MessageInGo is the wording for a Go program, if that differs.
	MessageInGo string `json:"message_in_go,omitempty"`
	// BadRecord says that fixing or skipping a record would help.
	BadRecord bool `json:"bad_record,omitempty"`

	cause error
}

// FailureOf returns err as the ledger can store it.
func FailureOf(err error) Failure {
	const longest = 2000
	text := sqldb.Texts(errs.TextOf(err), longest)
	return Failure{Message: text.Flag, MessageInGo: text.FieldIfOther(), cause: err}
}

func (f *Failure) Error() string { return f.Message }

// FieldText is for [errs.WithFieldNames].
func (f *Failure) FieldText() string { return cmp.Or(f.MessageInGo, f.Message) }

// LocalCause is for [errs.ForLibrary]. It is nil if the chunk failed in another process.
func (f *Failure) LocalCause() error { return f.cause }

// localCauses takes errors from this process's workers to its managers, which need share
// nothing else. Each running step has a *sync.Map, from a failure's message to its cause.
var localCauses sync.Map

type stepEpoch struct {
	step  string
	epoch int64
}

// KeepLocalCauses gives audits the causes of failures in this process, until forget is called.
func (ref StepRef) KeepLocalCauses() (forget func()) {
	key := stepEpoch{ref.Step, ref.Epoch}
	localCauses.Store(key, new(sync.Map))
	return func() { localCauses.Delete(key) }
}

func (ref StepRef) keptCauses() (*sync.Map, bool) {
	value, _ := localCauses.Load(stepEpoch{ref.Step, ref.Epoch})
	causes, kept := value.(*sync.Map)
	return causes, kept
}

func (ref StepRef) leaveLocalCause(f Failure) {
	if causes, kept := ref.keptCauses(); kept {
		causes.LoadOrStore(f.Message, f.cause)
	}
}

func (ref StepRef) findLocalCause(f *Failure) {
	if causes, kept := ref.keptCauses(); kept && f != nil {
		cause, _ := causes.Load(f.Message)
		f.cause, _ = cause.(error)
	}
}
