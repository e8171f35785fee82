package load

import (
	"context"
	"encoding/hex"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/scope"
	"github.com/tranche/tranche/internal/sqltable"
	"github.com/tranche/tranche/internal/textfile"
)

// HashAhead returns the job's Fingerprint for one launch with these files. It
// starts to hash them at once, while the launch connects and makes its checks,
// and gives that up when ctx ends.
func HashAhead(ctx context.Context, files string) func(context.Context, tranche.Params) (tranche.Fingerprint, error) {
	var digest string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		digest, err = digestFiles(ctx, files)
	}()
	return fingerprinter(func(ctx context.Context, _ string) (string, error) {
		select {
		case <-done:
			return digest, err
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	})
}

func digestFiles(ctx context.Context, files string) (string, error) {
	paths, err := textfile.Expand(files)
	if err != nil {
		return "", err
	}
	return textfile.Digest(ctx, paths)
}

// fingerprinter identifies a load by its files' digest and its table.
func fingerprinter(digest func(ctx context.Context, files string) (string, error)) func(context.Context, tranche.Params) (tranche.Fingerprint, error) {
	return func(ctx context.Context, p tranche.Params) (tranche.Fingerprint, error) {
		s, err := settingsOf(p)
		if err != nil {
			return tranche.Fingerprint{}, err
		}
		table, err := database.View(ctx, scope.From(ctx).Target, func(ctx context.Context, tx database.Tx) (string, error) {
			return sqltable.Canonical(ctx, tx.Tx, s.table)
		})
		if err != nil {
			return tranche.Fingerprint{}, err
		}
		content, err := digest(ctx, s.input.Path)
		if content != "" {
			content += hex.EncodeToString([]byte(table))
		}
		return tranche.Fingerprint{Content: content, Replaces: s.mode != sqltable.Append}, err
	}
}
