package location

import "os"

// A Scratch is a temporary file for what a format cannot hold in memory.
type Scratch struct{ *os.File }

// NewScratch creates one, which a kill does not leave behind.
func NewScratch() (Scratch, error) {
	file, err := createSpool()
	return Scratch{file}, err
}

// Remove deletes the file, if there is one.
func (s Scratch) Remove() {
	if s.File != nil {
		removeSpool(s.File)
	}
}
