//go:build !linux

package dropfolder

import "os"

func renameNoReplace(from, to string) error { return renameIfFree(from, to) }

func isOpenForWriting(*os.File) bool { return false }
