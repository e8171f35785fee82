//go:build !amd64 || purego

package csv

func classify(blocks []block, text []byte, delimiter byte) { classifyByWords(blocks, text, delimiter) }
