//go:build !linux

package dropfolder

func renameNoReplace(from, to string) error { return renameIfFree(from, to) }
