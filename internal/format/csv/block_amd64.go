//go:build !purego

package csv

import "golang.org/x/sys/cpu"

func classify(blocks []block, text []byte, delimiter byte) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(blocks, text[:len(blocks)*blockSize], delimiter)
	} else {
		classifyByWords(blocks, text, delimiter)
	}
}

// classifyAVX2 is classifyByWords with 32 bytes to an instruction.
//
//go:noescape
func classifyAVX2(blocks []block, text []byte, delimiter byte)
