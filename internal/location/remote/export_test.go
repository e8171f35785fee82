package remote

import (
	"testing"
	"time"
)

func init() { firstPause = time.Microsecond }

func override[T any](t *testing.T, setting *T, value T) {
	old := *setting
	*setting = value
	t.Cleanup(func() { *setting = old })
}

func SetStallTimeout(t *testing.T, d time.Duration) { override(t, &stallTimeout, d) }
func SetSpoolSize(t *testing.T, size int64)         { override(t, &spool.capacity, size) }
