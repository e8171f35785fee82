package local

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime moves on with every write, even one that puts the modification time back.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
