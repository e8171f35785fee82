package load

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/location"
)

// A Launch is one run of the command. It finds and hashes its files once, so that
// what is read is what was fingerprinted. A nil Launch is valid: it is that of a job
// which no command runs, and hashes the files each time.
type Launch struct {
	// Repeats allows files that are in the table already, with a warning.
	Repeats bool
	// EarlierSQL is what its job runs before it, which may delete rows of files that are in.
	EarlierSQL string
	// Group, if set, is what its table is published with.
	Group *table.Group
	// GroupHasPipe says that the group cannot be staged a second time.
	GroupHasPipe bool

	start sync.Once
	// list waits for the files to be found, and not for their digests.
	list    func() ([]location.Object, error)
	hashed  chan struct{}
	objects []location.Object
	digest  string
	err     error
	// increment is set in a load of a new file, before its step opens.
	increment *increment.Increment
}

// Hash starts to hash the files, if that has not been done, so that it overlaps
// with the command's connecting and checking. It gives up when ctx ends.
func (l *Launch) Hash(ctx context.Context, files string) {
	l.start.Do(func() {
		l.hashed = make(chan struct{})
		l.list = sync.OnceValues(func() ([]location.Object, error) { return location.List(ctx, files) })
		go func() {
			defer close(l.hashed)
			listed, err := l.list()
			if l.objects, l.err = slices.Clone(listed), err; err == nil {
				l.digest, l.err = location.Fingerprint(ctx, l.objects)
			}
		}()
	})
}

// find returns the launch's files, so that an object is not downloaded for two listings.
func (l *Launch) find(ctx context.Context, files string) ([]location.Object, error) {
	if l == nil {
		return location.List(ctx, files)
	}
	if l.Hash(ctx, files); l.list == nil { // it was given its file
		return l.objects, nil
	}
	return errs.Await(ctx, l.list)
}

// Job returns the load job as this launch runs it.
func (l *Launch) Job(job tranche.Job) tranche.Job {
	job.Steps, job.Fingerprint = l.steps, l.fingerprint
	return job
}

// await returns the launch with its files hashed. Without a launch, as in a job
// that no command runs, they are hashed now.
func (l *Launch) await(ctx context.Context, s *settings) (*Launch, error) {
	if l == nil {
		l = new(Launch)
	}
	l.Hash(ctx, s.input.Path)
	select {
	case <-l.hashed:
		return l, l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// fingerprint identifies a load by its files' digest and its table.
func (l *Launch) fingerprint(ctx context.Context, p tranche.Params) (tranche.Fingerprint, error) {
	s, err := settingsOf(p)
	if err != nil {
		return tranche.Fingerprint{}, err
	}
	canonical, err := s.table.CanonicalName(ctx, jobctx.From(ctx).DefaultDB)
	if err != nil {
		return tranche.Fingerprint{}, err
	}
	if l, err = l.await(ctx, s); err != nil {
		return tranche.Fingerprint{}, err
	}
	content := l.digest
	if content != "" {
		content += hex.EncodeToString([]byte(canonical))
	}
	return tranche.Fingerprint{Content: content, Replaces: s.table.Mode != table.Append}, nil
}

// IsRepeatOf reports whether the launch, which must have been run, has the input
// that a completed step read. The context has that step's values. To tell, it
// reads its pipes into temporary files, which last until release.
func (l *Launch) IsRepeatOf(ctx context.Context) (same bool, release func(), err error) {
	release, err = location.Spool(ctx, l.objects)
	read, known := pipedValue.Get(ctx)
	return err == nil && known && read == digestsOf(l.objects), release, err
}

func digestsOf(objects []location.Object) string {
	var digests strings.Builder
	for _, object := range objects {
		digests.WriteString(object.Digest)
	}
	return location.DigestOf(digests.String())
}
