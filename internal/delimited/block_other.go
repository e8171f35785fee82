//go:build !amd64 || purego

package delimited

func classify(blocks []block, text []byte, delimiter byte) { classifyByWords(blocks, text, delimiter) }
