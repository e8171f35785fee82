package sqldb

// TableReader is what a [Dialect] knows about reading users' tables.
type TableReader interface{}

// TableWriter is what a [WritableDialect] knows about writing users' tables.
type TableWriter interface{}
