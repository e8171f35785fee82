// Package build says which version of Tranche a binary holds.
package build

import "runtime/debug"

const module = "github.com/tranche/tranche"

// version is set by the linker in a release.
var version string

// Version is the release's version, or else the one that the go command
// recorded, or else "devel". In a user's binary it is still Tranche's.
func Version() string {
	if version != "" {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	return recorded(info)
}

func recorded(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path != module {
			continue
		}
		if m.Replace != nil {
			m = m.Replace
		}
		if m.Version != "" && m.Version != "(devel)" {
			return m.Version
		}
	}
	return "devel"
}
