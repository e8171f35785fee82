// Package sqldb runs transactions that cannot outlast their context and that the
// code inside cannot end, on any kind of database, and tells errors apart.
//
// What differs between databases is behind two interfaces: a [Dialect] can be read,
// through a [Reader], and a [WritableDialect] can also hold Tranche's own tables and
// those that jobs write to, through a [DB]. Each dialect is a package below this
// one. Package dialects lists them, opens a database by its address, and has the
// tests that every dialect must pass.
//
// [Tx.Run], [Get], [Find] and [Select] are for statements on Tranche's own tables,
// whose names they expect as "meta.name".
package sqldb
