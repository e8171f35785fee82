package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	errCodeMaxBytesRequired jetstream.ErrorCode = 10113

	// A stream that must have a size gets room for a few windows, or at least for
	// one full chunk. It takes only a share of a small account, as each job has one.
	largestStream  = 64 << 20
	smallestStream = 1<<20 + 4<<10
	accountShares  = 8

	raiseLimits = "make room in the NATS account or raise its JetStream limits"
)

// createStream falls back to fewer replicas and other storage until the server
// accepts.
func (q *Queue) createStream(ctx context.Context) error {
	replicaCounts, storages := []int{1}, []jetstream.StorageType{jetstream.MemoryStorage, jetstream.FileStorage}
	if q.clustered() {
		// Replicas that a restart has emptied elect no leader while a node is away,
		// and the stream is then neither usable nor gone.
		replicaCounts, storages = []int{3, 1}, []jetstream.StorageType{jetstream.FileStorage, jetstream.MemoryStorage}
	}
	var refusals []string
	var err error
	for _, replicas := range replicaCounts {
		refusals = nil // those of the smallest request say what is lacking
		for _, storage := range storages {
			err = q.requestStream(ctx, storage, replicas)
			if err == nil || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
				return nil
			}
			refusal, refused := errors.AsType[*jetstream.APIError](err)
			if !refused {
				return err
			}
			refusals = append(refusals, describeRefusal(refusal))
		}
	}
	return fmt.Errorf("%s; remove that cause, or %s", strings.Join(slices.Compact(refusals), ", and "), raiseLimits)
}

// requestStream sets a size only if the account demands one, since it is
// reserved whether or not it is used.
func (q *Queue) requestStream(ctx context.Context, storage jetstream.StorageType, replicas int) error {
	config := jetstream.StreamConfig{
		Name: q.stream, Subjects: []string{q.subject}, Retention: jetstream.WorkQueuePolicy,
		Discard: jetstream.DiscardNew, MaxAge: maxAge, Storage: storage, Replicas: replicas,
	}
	_, err := q.js.CreateStream(ctx, config)
	if refusal, refused := errors.AsType[*jetstream.APIError](err); !refused || refusal.ErrorCode != errCodeMaxBytesRequired {
		return err
	}
	account, err := q.js.AccountInfo(ctx)
	if err != nil {
		return err
	}
	config.MaxBytes = streamSize(account, storage, replicas)
	_, err = q.js.CreateStream(ctx, config)
	return err
}

func streamSize(account *jetstream.AccountInfo, storage jetstream.StorageType, replicas int) int64 {
	limits, copies := account.Limits, int64(replicas)
	if tier, tiered := account.Tiers[fmt.Sprint("R", replicas)]; tiered {
		limits, copies = tier.Limits, 1 // a tier's limits count one replica
	}
	total, perStream := limits.MaxStore, limits.StoreMaxStreamBytes
	if storage == jetstream.MemoryStorage {
		total, perStream = limits.MaxMemory, limits.MemoryMaxStreamBytes
	}
	size := int64(largestStream)
	if total > 0 {
		size = max(min(size, total/copies/accountShares), smallestStream)
	}
	if perStream > 0 {
		size = min(size, perStream)
	}
	return size
}

func describeRefusal(refusal *jetstream.APIError) string {
	return fmt.Sprintf("%s, error %d", refusal.Description, refusal.ErrorCode)
}
