package remote

import (
	"os"
	"sync"
)

// spool keeps the blocks that were downloaded last, so that a load's passes over its input
// fetch it once. Nothing has to be released: new blocks overwrite old ones, and whoever reads
// one back holds it to its hash.
var spool = ring{capacity: 512 << 20}

// A ring is a temporary file that is written round and round.
type ring struct {
	capacity int64

	mu   sync.Mutex
	file *os.File
	next int64
}

// notSpooled is an offset that cannot be read.
const notSpooled = -1

// put returns where the block is. Without room on the disk, it is just downloaded again.
func (r *ring) put(block []byte) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		r.file = createUnnamed()
	}
	if r.next+int64(len(block)) > r.capacity {
		r.next = 0
	}
	at := r.next
	if _, err := r.file.WriteAt(block, at); err != nil {
		return notSpooled
	}
	r.next += int64(len(block))
	return at
}

// get reads whatever is at the offset by now.
func (r *ring) get(block []byte, at int64) bool {
	r.mu.Lock()
	file := r.file
	r.mu.Unlock()
	_, err := file.ReadAt(block, at)
	return err == nil
}

// createUnnamed returns nil unless the file would go with the process, even at a kill.
func createUnnamed() *os.File {
	file, err := os.CreateTemp("", "tranche-input-")
	if err == nil && os.Remove(file.Name()) != nil { // as on Windows
		_, _ = file.Close(), os.Remove(file.Name())
		return nil
	}
	return file
}
