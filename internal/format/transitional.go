package format

// RecordParser is replaced by [Parser].
//
//go:fix inline
type RecordParser = Parser
