package ledger

import (
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/sqldb"
)

// An Entry is a row of the list of a table's files, as a load of new files needs it.
type Entry struct {
	File
	Step      string    `db:"step_id"`
	Table     string    `db:"table_name"`
	Execution int64     `db:"execution"`
	State     FileState `db:"state"`
	Ending    Ending    `db:"ending"`
	// Records is nil unless the file was loaded as a new one.
	Records sqldb.JSON[*Records] `db:"records"`
	// Vacated says that the file has left its path: it was archived, or another has its place.
	Vacated bool `db:"vacated"`
	// ArchivedAs and ArchivedSize are set before the file is moved there.
	ArchivedAs   string `db:"archived_as"`
	ArchivedSize int64  `db:"archived_size"`
	Kept         Keep   `db:"kept"`
	// TableID is the table's identity when the file went in, where the database has one.
	TableID string `db:"table_id"`
}

// FileState says where a file's rows are.
type FileState string

// The states, apart from those of a load that has committed none of the file.
const (
	In FileState = "in"
	// Gone says that a later load found the table empty.
	Gone FileState = "gone"
	// Resent is a file that was not loaded, as another had brought its records.
	Resent FileState = "resent"
	// Accepted is no file. It says that the user knows of rows that came from none.
	Accepted FileState = "accepted"
	// Empty is an archived file that had no records. It is in no table, as there may be none yet.
	Empty FileState = "empty"
)

// Keep says whether a file counts as loaded although the table has lost its rows.
type Keep string

// The ways to keep a file. The zero value does not.
const (
	KeepOnce Keep = "once"
	// KeepAlways holds for the table's later files too.
	KeepAlways Keep = "always"
)

// Records identifies all of a file's records, so that it is recognised as the start of a longer one.
type Records struct {
	Count  int64  `json:"count"`
	Digest uint64 `json:"digest"`
	// Unended is set if no line end follows the last record, which may then be cut short.
	Unended *LastRecord `json:"unended,omitempty"`
}

// A LastRecord is the last of a file.
type LastRecord struct {
	// Before is the digest of the others.
	Before uint64 `json:"before"`
	Line   int64  `json:"line"`
	Length int    `json:"length"`
	Hash   uint64 `json:"hash"`
	// It has no row if it was Rejected, or if the user has Deleted that.
	Rejected bool `json:"rejected,omitempty"`
	Deleted  bool `json:"deleted,omitempty"`
}

// SampledRecords is the most that [File.FirstRecords] has.
const SampledRecords = 32

// HeadOf is the [File.Head] of a file that starts with these records.
func HeadOf(firstRecords []uint64) int64 {
	if len(firstRecords) == 0 {
		return 0
	}
	return int64(firstRecords[0] >> 1)
}

// IsLoaded reports whether all of the file has been dealt with.
func (e Entry) IsLoaded() bool { return e.Ending == Finished && e.State != Accepted }

const entryColumns = `step_id, digest, path, table_name, execution, state, ending, stamp, vacated, archived_as, archived_size, kept, table_id`

// Entries returns all that the table has, oldest first, without what identifies their records.
func Entries(ctx context.Context, tx sqldb.Tx, table Table) ([]Entry, error) {
	return sqldb.Select[Entry](ctx, tx, `SELECT `+entryColumns+` FROM meta.tranche_file WHERE `+inList(tx, "table_name", "$1")+` ORDER BY execution, path`, list(table.sharing()))
}

// noTable is no table's name, as those are quoted.
const noTable = "none"

// EmptyEntries returns the files that were archived with no records.
func EmptyEntries(ctx context.Context, tx sqldb.Tx) ([]Entry, error) {
	return Entries(ctx, tx, Table{Name: noTable})
}

// ListEntries returns the files that have had rows in the table, or in any if it has no
// name, without the versions that a fix has replaced.
func ListEntries(ctx context.Context, tx sqldb.Tx, table Table) ([]Entry, error) {
	return sqldb.Select[Entry](ctx, tx, `
		SELECT `+entryColumns+`, records FROM meta.tranche_file f
		WHERE state IN ('in', 'gone') AND ($1 OR `+inList(tx, "table_name", "$2")+`) AND NOT EXISTS (
			SELECT 1 FROM meta.tranche_file o WHERE o.step_id = f.step_id AND o.path_hash = f.path_hash AND o.execution > f.execution AND o.state = f.state)
		ORDER BY table_name, execution, path`, table.Name == "", list(table.sharing()))
}

// EntriesLike returns the table's loaded files that have the path, the digest or the
// first record of file, oldest first. Each has an index, so the others cost nothing.
func EntriesLike(ctx context.Context, tx sqldb.Tx, table Table, file File) ([]Entry, error) {
	entries, err := sqldb.Select[Entry](ctx, tx, `
		SELECT `+entryColumns+`, first_records, head, records FROM meta.tranche_file
		WHERE path_hash = $1 OR digest = $2 OR head = nullif($3, CAST(0 AS bigint))
		ORDER BY execution, step_id, path_hash, digest`, keyOf(file.Path), file.Digest, file.Head)
	sharing := table.sharing()
	return slices.DeleteFunc(entries, func(e Entry) bool { return !e.IsLoaded() || !slices.Contains(sharing, e.Table) }), err
}

// TablesWithFiles returns the names of the tables that have entries.
func TablesWithFiles(ctx context.Context, tx sqldb.Tx) ([]string, error) {
	return sqldb.Select[string](ctx, tx, `SELECT DISTINCT table_name FROM meta.tranche_file ORDER BY 1`)
}

// FinishNewFile follows FinishFiles for a load of one new file. One that wrote no
// row is kept, as an empty table then says nothing about it.
func (w Writer) FinishNewFile(ctx context.Context, tx sqldb.Tx, table Table, file File, records *Records, tableID string) error {
	if err := vacate(ctx, tx, table, file); err != nil {
		return err
	}
	// The step's other entries are versions from before a fix.
	return tx.Run(ctx, `
		UPDATE meta.tranche_file AS f SET vacated = NOT (path_hash = $2 AND digest = $3), records = CASE WHEN digest = $3 THEN $4 END,
			table_id = $5, kept = CASE WHEN `+stepWrote("f")+` THEN kept ELSE 'once' END
		WHERE step_id = $1`, w.Step, keyOf(file.Path), file.Digest, sqldb.JSON[*Records]{V: records}, tableID)
}

// vacate frees the paths of files, of which there must be one, from those that were loaded there.
func vacate(ctx context.Context, tx sqldb.Tx, table Table, files ...File) error {
	paths := make([]int64, len(files))
	for i, file := range files {
		paths[i] = keyOf(file.Path)
	}
	// The concatenation keeps the planner to the index of paths.
	return tx.Run(ctx, `
		UPDATE meta.tranche_file SET vacated = true
		WHERE path_hash IN (`+sqldb.Integers(paths)+`) AND ending = 'finished' AND NOT vacated AND `+inList(tx, "table_name || ''", "$1"), list(table.sharing()))
}

// LastReject returns the bytes of the step's reject that has the highest line, or nil.
func LastReject(ctx context.Context, tx sqldb.Tx, step string) ([]byte, error) {
	record, _, err := sqldb.Find[[]byte](ctx, tx, `SELECT record FROM meta.tranche_reject WHERE step_id = $1 ORDER BY line DESC LIMIT 1`, step)
	return record, err
}

const isEntry = ` WHERE step_id = $1 AND path_hash = $2 AND digest = $3`

func (e Entry) key(more ...any) []any { return append([]any{e.Step, keyOf(e.Path), e.Digest}, more...) }

// NoteResent records that file has only the records of e.
func (e Entry) NoteResent(ctx context.Context, tx sqldb.Tx, file File) error {
	if err := vacate(ctx, tx, Table{Name: e.Table}, file); err != nil {
		return err
	}
	// It is the same step's, so that runs which overlap note it once.
	return tx.Run(ctx, `
		INSERT INTO meta.tranche_file (step_id, path_hash, digest, path, stamp, table_name, execution, state, first_records, head, records, ending)
		SELECT step_id, CAST($4 AS bigint), CAST($5 AS text), CAST($6 AS text), CAST($7 AS text), table_name, execution, 'resent', first_records, head, records, ending
		FROM meta.tranche_file`+isEntry+`
		ON CONFLICT (step_id, path_hash, digest) DO UPDATE SET stamp = excluded.stamp, vacated = false, archived_as = ''`,
		e.key(keyOf(file.Path), file.Digest, sqldb.Text(file.Path, longestPath), file.Stamp)...)
}

// Restamp records that the file still has its content under a new stamp.
func (e Entry) Restamp(ctx context.Context, tx sqldb.Tx, stamp string) error {
	return tx.Run(ctx, `UPDATE meta.tranche_file SET stamp = $4`+isEntry, e.key(stamp)...)
}

// NoteArchive records where the file is about to be moved to, or has been.
func (e Entry) NoteArchive(ctx context.Context, tx sqldb.Tx, path string, size int64, moved bool) error {
	// An empty file is keyed by its place in the archive, which is now this one's.
	if err := tx.Run(ctx, `DELETE FROM meta.tranche_file WHERE step_id = '' AND path_hash = $1 AND state = 'empty'`, keyOf(path)); err != nil {
		return err
	}
	if e.State == Empty {
		return tx.Run(ctx, `
			INSERT INTO meta.tranche_file (step_id, path_hash, digest, path, table_name, execution, state, first_records, ending, archived_as, archived_size)
			VALUES ('', $1, $2, $3, $4, 0, 'empty', '[]', 'finished', $5, $6) ON CONFLICT DO NOTHING`, keyOf(path), e.Digest, sqldb.Text(e.Path, longestPath), noTable, path, size)
	}
	if err := tx.Run(ctx, `UPDATE meta.tranche_file SET archived_as = $4, archived_size = $5`+isEntry, e.key(path, size)...); err != nil || !moved {
		return err
	}
	return vacate(ctx, tx, Table{Name: e.Table}, e.File)
}

// SetRecords stores a change to e.Records, for the file and those that were resent.
func (e Entry) SetRecords(ctx context.Context, tx sqldb.Tx) error {
	return tx.Run(ctx, `UPDATE meta.tranche_file SET records = $2 WHERE step_id = $1 AND records IS NOT NULL`, e.Step, e.Records)
}

// ForgetEntries removes those of entries whose load has ended.
func ForgetEntries(ctx context.Context, tx sqldb.Tx, entries []Entry) error {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = fmt.Sprintf("%s %d %s", e.Step, keyOf(e.Path), e.Digest)
	}
	return tx.Run(ctx, `DELETE FROM meta.tranche_file WHERE ending <> '' AND `+inList(tx, "step_id || ' ' || path_hash || ' ' || digest", "$1"), list(keys))
}

// KeepFiles lets the table's files count as loaded, whatever has become of their rows.
func KeepFiles(ctx context.Context, tx sqldb.Tx, table Table, keep Keep) error {
	return tx.Run(ctx, `UPDATE meta.tranche_file SET kept = $2 WHERE ending <> '' AND `+inList(tx, "table_name", "$1"), list(table.contained()), string(keep))
}

// AdoptFiles records that files are in the table, though no load has put them there.
// If it is empty, they are kept.
func AdoptFiles(ctx context.Context, tx sqldb.Tx, table Table, files []File, tableID string, empty bool) error {
	if len(files) == 0 {
		return nil
	}
	if err := vacate(ctx, tx, table, files...); err != nil {
		return err
	}
	w := Writer{Step: NewID(), Table: table.Name}
	if err := w.FinishFiles(ctx, tx, files); err != nil {
		return err
	}
	return tx.Run(ctx, `UPDATE meta.tranche_file SET table_id = $2, kept = CASE WHEN $3 THEN 'once' ELSE '' END WHERE step_id = $1`, w.Step, tableID, empty)
}

// AcceptRows records that the table's rows need not have come from files that it lists.
func AcceptRows(ctx context.Context, tx sqldb.Tx, table Table) error {
	return tx.Run(ctx, `
		INSERT INTO meta.tranche_file (step_id, path_hash, digest, path, table_name, execution, state, first_records, ending)
		VALUES ('', $1, '', '', $2, 0, 'accepted', '[]', 'finished') ON CONFLICT DO NOTHING`, keyOf(table.Name), table.Name)
}

// LockFiles keeps loads from beginning or ending on the table until tx ends.
func LockFiles(ctx context.Context, tx sqldb.Tx, table Table) error { return table.lock(ctx, tx) }

// DisplayName is a table's name in the ledger as people write it.
func DisplayName(name string) string { return displayName(name) }
