package main

import (
	"slices"

	"github.com/minio/minio-go/v7"

	"github.com/tranche/tranche/internal/testutil/s3test"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// loadFromS3 has its server on the same processors as the load.
func loadFromS3(r *rig) ([]figure, error) {
	in, err := r.input(shape{rows: r.rows})
	if err != nil {
		return nil, err
	}
	store, err := server.StartMinIO(r.ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	client, err := s3test.Connect(store)
	if err == nil {
		err = client.MakeBucket(r.ctx, "bench", minio.MakeBucketOptions{})
	}
	if err == nil { // in one part, which takes no memory here
		_, err = client.FPutObject(r.ctx, "bench", "customers.csv", in.path, minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true})
	}
	if err != nil {
		return nil, err
	}
	command := slices.Concat([]string{"env"}, store.Env(), []string{r.tranche, "load", "s3://bench/customers.csv", "--table", "customers", "--db", r.db})
	used, baseline, err := r.compare(r.intoCustomers(in.sum, func() (usage, error) { return r.launch(command...).expect(allWritten(in.sum.rows)) }), r.load(in))
	return []figure{timeOver("the local file", used, baseline, 1.2), peakMemory("its", used, localMemoryMiB)}, err
}
