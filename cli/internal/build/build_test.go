package build

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRecordedVersionIsTranches(t *testing.T) {
	user := debug.Module{Path: "example.com/jobs", Version: "v9.0.0"}
	for _, c := range []struct {
		want string
		info debug.BuildInfo
	}{
		{"v1.2.3", debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.3"}}},
		{"devel", debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}}},
		{"v1.2.3", debug.BuildInfo{Main: user, Deps: []*debug.Module{{Path: module, Version: "v1.2.3"}}}},
		{"devel", debug.BuildInfo{Main: user, Deps: []*debug.Module{{Path: module, Version: "v1.2.3", Replace: &debug.Module{Path: "../tranche"}}}}},
	} {
		assert.Equal(t, c.want, recorded(&c.info))
	}
}
