package sink_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

// From here to Author is what sqlc generates for database/sql.

type DBTX interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	PrepareContext(context.Context, string) (*sql.Stmt, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

func New(db DBTX) *Queries { return &Queries{db: db} }

type Queries struct{ db DBTX }

const createAuthor = `-- name: CreateAuthor :one
INSERT INTO authors (age) VALUES ($1) RETURNING id, age
`

func (q *Queries) CreateAuthor(ctx context.Context, age int32) (Author, error) {
	row := q.db.QueryRowContext(ctx, createAuthor, age)
	var i Author
	err := row.Scan(&i.ID, &i.Age)
	return i, err
}

type Author struct {
	ID  int64
	Age int32
}

func withSqlc(ctx context.Context, batch *chunk.Batch[Author]) error {
	queries := New(batch.Tx)
	for _, author := range batch.Items {
		if _, err := queries.CreateAuthor(ctx, author.Age); err != nil {
			return err
		}
	}
	return nil
}

func withGORM(write func(*gorm.DB, []Author) error) sink.Func[Author] {
	return func(ctx context.Context, batch *chunk.Batch[Author]) error {
		db, err := gorm.Open(postgres.New(postgres.Config{Conn: batch.Tx}), &gorm.Config{Logger: logger.Discard})
		if err != nil {
			return err
		}
		return write(db.WithContext(ctx), batch.Items)
	}
}

func TestSqlcAndGORMWriteThroughTheTransaction(t *testing.T) {
	t.Parallel()
	rig := tranchetest.New(t, tranchetest.Config{Database: testbed.Postgres})
	rig.DB.MustExec("CREATE TABLE authors (id bigserial PRIMARY KEY, age int CHECK (age <> 4))")
	run := func(name string, writer sink.Func[Author]) (ages []int, rejected int64, err error) {
		rig.DB.MustExec("DELETE FROM authors")
		rig.Launch.Job = tranche.Job{Name: name, Steps: func(tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[Author, Author]{
				Name: "write", SkipLimit: "1", Writer: writer,
				Reader: source.Query[Author]{SQL: "SELECT 0 AS id, generate_series(1, 6) AS age", Key: []string{"age"}},
			}}, nil
		}}
		result, err := rig.Run(t.Context())
		require.NoError(t, rig.DB.Select(&ages, "SELECT age FROM authors ORDER BY age"))
		return ages, result.Rejected, err
	}
	for name, writer := range map[string]sink.Func[Author]{
		"sqlc":         withSqlc,
		"gorm-default": withGORM(func(db *gorm.DB, authors []Author) error { return db.Create(&authors).Error }),
		"gorm-nested": withGORM(func(db *gorm.DB, authors []Author) error {
			return db.Transaction(func(tx *gorm.DB) error { return tx.CreateInBatches(authors, 2).Error })
		}),
	} {
		ages, rejected, err := run(name, writer)
		require.NoError(t, err, name)
		assert.Equal(t, []int{1, 2, 3, 5, 6}, ages, name)
		assert.EqualValues(t, 1, rejected, name)
	}

	ages, _, err := run("gorm-commit", withGORM(func(db *gorm.DB, authors []Author) error { return db.Create(&authors[0]).Commit().Error }))
	assert.ErrorContains(t, err, "called Tx.Commit")
	assert.Empty(t, ages)
}
