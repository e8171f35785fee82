package column

import spec "github.com/parquet-go/parquet-go/format"

// A Footer has only what is needed of a [spec.FileMetaData], which takes many times the memory.
type Footer struct {
	Schema    []spec.SchemaElement `thrift:"2,required"`
	NumRows   int64                `thrift:"3,required"`
	RowGroups []RowGroup           `thrift:"4,required"`
}

// A RowGroup is part of a [spec.RowGroup].
type RowGroup struct {
	Columns []struct {
		FilePath   string    `thrift:"1"`
		Chunk      Chunk     `thrift:"3"`
		Encryption *struct{} `thrift:"8"`
	} `thrift:"1,required"`
	NumRows int64 `thrift:"3,required"`
}

// A Chunk is part of a [spec.ColumnMetaData].
type Chunk struct {
	Type                 spec.Type             `thrift:"1,required"`
	Codec                spec.CompressionCodec `thrift:"4,required"`
	NumValues            int64                 `thrift:"5,required"`
	TotalCompressedSize  int64                 `thrift:"7,required"`
	DataPageOffset       int64                 `thrift:"9,required"`
	DictionaryPageOffset int64                 `thrift:"11"`
	Statistics           struct {
		NullCount int64 `thrift:"3"`
	} `thrift:"12"`
}

// Extent returns the bytes of the file that reading the chunk may touch.
func (c *Chunk) Extent() (start, end int64) {
	const slack = 100 // early versions of parquet-mr left the dictionary's header out of the size
	start = c.DataPageOffset
	if at := c.DictionaryPageOffset; at > 0 && (at < start || start == 0) {
		start = at
	}
	return start, start + c.TotalCompressedSize + slack
}
