// Package table writes rows to a table: by appending, by replacing its contents or by
// upserting, at once or through a staging table.
//
// It decides what is done when, and knows no database. The SQL that differs comes from
// the dialect's [sqldb.Loader], and what the two have decided is a [sqldb.Plan], which is
// stored in the ledger. A [Writer] goes through these stages:
//
//   - Check, on the manager, changes nothing. It makes the plan (plan.go), and on a
//     restart refuses a table or writer that has changed (check.go).
//   - Prepare creates the table if it is missing (create.go), takes it from other writers
//     (target.go), empties it if asked, and makes the helper tables. On a restart, Resume
//     brings those up to date instead (prepare.go).
//   - Write, on the workers, hands a batch to the loader (writer.go).
//   - Finish publishes what is staged, and drops the helper tables (finish.go).
//
// Each stage looks for rows that the table has lost while the ledger still counts them
// (loss.go). Records that depend on each other are the subject of order.go, and of
// rejectlate.go where some of them are refused in Finish.
package table
