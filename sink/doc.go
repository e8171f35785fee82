// Package sink holds ready-made writers.
//
// [Table], [SQL], [Func], [File] and [Text] write in the chunk's transaction, so each
// item is written exactly once, and [All] puts several of them in one. [HTTP]
// and [Call] work outside the database, and deliver each item at least once.
// [Route] chooses a writer for each item, and [Map] converts items for one.
//
// # Structs and columns
//
// A field's column is named by its db tag, or else by the field, and matched
// without regard to case, spaces or punctuation. Embedded structs are flattened.
// Unexported fields and those tagged `db:"-"` are left out.
//
// Nil pointers, maps and slices are NULL, as are sql.Null values that are not
// valid. A driver.Valuer or encoding.TextMarshaler encodes itself. Other maps,
// slices and structs are written as JSON.
package sink
