package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// A File is one input of a load. It is pending until a chunk of it commits, or
// staged until its load is published, and from then on it is in the table.
type File struct {
	Path string `db:"path"`
	// Digest is that of the decompressed content, or "" if it is not known.
	Digest string `db:"digest"`
	// FirstRecords are the hashes by which an edited copy is recognised.
	FirstRecords sqldb.JSON[[]uint64] `db:"first_records"`
	// Head is the [HeadOf] the whole file, even if only its end was loaded.
	Head int64 `db:"head"`
	// Stamp is the file's size and times when it had the digest, or "".
	Stamp string `db:"stamp"`
}

const longestPath = 4096

// AddFiles notes the files that w is about to read, in place of those that its
// earlier executions did not get to.
func (w Writer) AddFiles(ctx context.Context, tx sqldb.Tx, files []File) error {
	if err := dropUnreadFiles(ctx, tx, w.Step); err != nil {
		return err
	}
	state := "pending"
	if !w.Wrote {
		state = "staged"
	}
	return w.insertFiles(ctx, tx, files, state)
}

// FinishFiles records that all of files are in the table. Those that have no
// records must be left out.
func (w Writer) FinishFiles(ctx context.Context, tx sqldb.Tx, files []File) error {
	if err := dropUnreadFiles(ctx, tx, w.Step); err != nil {
		return err
	}
	if err := w.insertFiles(ctx, tx, files, "in"); err != nil {
		return err
	}
	return endFiles(ctx, tx, w.Step, Finished)
}

// DropLeftOutFiles is for the finish of a step with an outbox, whose files are entered before
// their rows are sent. One that is no longer in the input has had none sent, unless it is an
// earlier version of one that is.
func (w Writer) DropLeftOutFiles(ctx context.Context, tx sqldb.Tx) error {
	return tx.Queue(ctx, `
		DELETE FROM meta.tranche_file WHERE step_id = $1 AND execution <> $2
			AND head NOT IN (SELECT head FROM meta.tranche_file WHERE step_id = $1 AND execution = $2)`, w.Step, w.Execution)
}

func dropUnreadFiles(ctx context.Context, tx sqldb.Tx, step string) error {
	return tx.Queue(ctx, `DELETE FROM meta.tranche_file WHERE step_id = $1 AND state <> 'in'`, step)
}

func (w Writer) insertFiles(ctx context.Context, tx sqldb.Tx, files []File, state string) error {
	const perStatement = 100
	for some := range slices.Chunk(files, perStatement) {
		var rows sqldb.Rows
		for _, f := range some {
			rows.Add(w.Step, keyOf(f.Path), f.Digest, sqldb.Text(f.Path, longestPath), w.Table, w.Execution, state, f.FirstRecords, "", f.Head, f.Stamp)
		}
		err := tx.Queue(ctx, `
			INSERT INTO meta.tranche_file (step_id, path_hash, digest, path, table_name, execution, state, first_records, ending, head, stamp)
			VALUES `+rows.SQL()+` ON CONFLICT (step_id, path_hash, digest) DO UPDATE SET execution = excluded.execution`, rows.Args...)
		if err != nil {
			return err
		}
	}
	return nil
}

// An Ending is what became of a file's load. It is empty while that may go on.
type Ending string

// The endings.
const (
	Finished  Ending = "finished"
	Abandoned Ending = "abandoned"
)

// AbandonFiles notes that a step will not be resumed.
func AbandonFiles(ctx context.Context, tx sqldb.Tx, step string) error {
	return endFiles(ctx, tx, step, Abandoned)
}

func endFiles(ctx context.Context, tx sqldb.Tx, step string, ending Ending) error {
	return tx.Queue(ctx, `UPDATE meta.tranche_file SET ending = $2 WHERE step_id = $1 AND ending = ''`, step, string(ending))
}

// BeginFile notes that the chunks from position on are of the file at path, and
// no longer of the previous one. It must commit before the first of them is sent.
func BeginFile(ctx context.Context, tx sqldb.Tx, step, previous, path string, position int64) error {
	return tx.Queue(ctx, `
		UPDATE meta.tranche_file SET
			position = CASE WHEN path_hash = $3 THEN $4 ELSE position END, end_position = CASE WHEN path_hash <> $3 THEN $4 END
		WHERE step_id = $1 AND path_hash IN ($2, $3) AND state = 'pending'`, step, keyOf(previous), keyOf(path), position)
}

// markFilesLoaded comes before chunk rows are deleted, as only they tell which files
// have had a chunk committed. Workers so need know nothing of files.
func markFilesLoaded(ctx context.Context, tx sqldb.Tx, step string) error {
	return tx.Queue(ctx, `
		UPDATE meta.tranche_file AS f SET state = 'in' WHERE step_id = $1 AND state = 'pending' AND position IS NOT NULL AND EXISTS (
			SELECT 1 FROM meta.tranche_chunk c
			WHERE c.step_id = $1 AND c.position >= f.position AND c.position < coalesce(f.end_position, c.position + 1))`, step)
}

// Truncated forgets the files and cursors whose rows w has just removed from the table.
func (w Writer) Truncated(ctx context.Context, tx sqldb.Tx, table Table) error {
	if err := resetCursors(ctx, tx, table); err != nil {
		return err
	}
	return tx.Queue(ctx, `DELETE FROM meta.tranche_file WHERE step_id <> $1 AND `+inList(tx, "table_name", "$2"), w.Step, list(table.contained()))
}

// A LoadedFile is a file that has rows in a table, or is about to.
type LoadedFile struct {
	File
	Step      string `db:"step_id"`
	Execution int64  `db:"execution"`
	Ending    Ending `db:"ending"`
	// Running says that its load has a live manager.
	Running bool `db:"running"`
	// Only says that its load has no other file.
	Only bool `db:"only_file"`
}

// Params returns those that the file was loaded with, or nil if its step has been pruned.
func (f LoadedFile) Params(ctx context.Context, tx sqldb.Tx) (map[string]string, error) {
	spec, _, err := sqldb.Find[sqldb.JSON[StepSpec]](ctx, tx, `SELECT orders FROM meta.tranche_step WHERE step_id = $1`, f.Step)
	return spec.V.Params, err
}

// LoadedFiles returns those of the table's files that have the digest or the path
// of one of files, or whose load has not finished, newest first.
func LoadedFiles(ctx context.Context, tx sqldb.Tx, table Table, files []File) ([]LoadedFile, error) {
	digests, paths := make([]string, len(files)), make([]int64, len(files))
	for i, file := range files {
		digests[i], paths[i] = file.Digest, keyOf(file.Path)
	}
	return loadedFiles(ctx, tx, table, `ending <> 'finished' OR `+inList(tx, "digest", "$2")+` OR path_hash IN (`+sqldb.Integers(paths)+`)`, list(digests))
}

// UnfinishedFiles returns the table's files whose load has not finished, newest first.
func UnfinishedFiles(ctx context.Context, tx sqldb.Tx, table Table) ([]LoadedFile, error) {
	// In one statement, PostgreSQL with stale statistics expects most files to be
	// unfinished, and spends far longer compiling it than running it.
	steps, err := sqldb.Select[string](ctx, tx, `SELECT DISTINCT step_id FROM meta.tranche_file WHERE ending <> 'finished' AND `+inList(tx, "table_name", "$1"), list(table.sharing()))
	if len(steps) == 0 {
		return nil, err
	}
	placeholders, args := make([]string, len(steps)), make([]any, len(steps))
	for i, step := range steps {
		placeholders[i], args[i] = sqldb.NumberedPlaceholder(i+2), step
	}
	files, err := loadedFiles(ctx, tx, table, `ending <> 'finished' AND step_id IN (`+strings.Join(placeholders, ", ")+`)`, args...)
	return slices.DeleteFunc(files, func(f LoadedFile) bool { return f.Ending == Finished }), err
}

// loadedFiles takes a condition whose placeholders start at $2.
func loadedFiles(ctx context.Context, tx sqldb.Tx, table Table, condition string, args ...any) ([]LoadedFile, error) {
	// Chunks that were sent can still commit, even if their manager is dead. A step
	// that is done under no ending was finished by an older release.
	return sqldb.Select[LoadedFile](ctx, tx, `
		SELECT path, digest, first_records, step_id, execution, running, CASE step_state WHEN 'done' THEN 'finished' ELSE ending END AS ending,
			NOT EXISTS (SELECT 1 FROM meta.tranche_file o WHERE o.step_id = f.step_id AND o.path_hash <> f.path_hash) AS only_file
		FROM (
			SELECT f.*, (SELECT s.state FROM meta.tranche_step s WHERE s.step_id = f.step_id) AS step_state,
				EXISTS (SELECT 1 FROM meta.tranche_writer w WHERE w.step_id = f.step_id AND w.lease_until > `+tx.DB.Dialect.UnixMillis()+`) AS running
			FROM meta.tranche_file f
			WHERE `+inList(tx, "table_name", "$1")+` AND (`+condition+`)
		) f
		WHERE state = 'in' OR state <> 'gone' AND running OR state = 'pending' AND position IS NOT NULL AND step_state = 'open'
		ORDER BY execution DESC, path`, append([]any{list(table.sharing())}, args...)...)
}
