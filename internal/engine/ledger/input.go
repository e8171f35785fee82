package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// NoSection is the section of records that come under no header.
const NoSection = 0

// SectionID derives a section's id from its content, so that every epoch gives
// the same file the same one.
func SectionID(h chunk.Header) int64 {
	return int64(xxh3.HashString(fmt.Sprintf("%q%q%q", h.Source, h.Bytes, h.Format))>>1 | 1)
}

// AddSection stores a header for workers to find.
func AddSection(ctx context.Context, tx sqldb.Tx, step string, h chunk.Header) error {
	literal := func(value []byte) string { // as an argument, it could not be queued
		if value == nil {
			return "NULL"
		}
		return string(tx.DB.Dialect.AppendBytesLiteral(nil, value))
	}
	return tx.Queue(ctx, `
		INSERT INTO meta.tranche_section (step_id, section_id, source, header, format) VALUES ($1, $2, $3, `+literal(h.Bytes)+`, `+literal(h.Format)+`)
		ON CONFLICT DO NOTHING`, step, SectionID(h), sqldb.Text(h.Source, longestPath))
}

// ErrNotStored says that a chunk refers to something that no manager stored.
var ErrNotStored = errors.New("the chunk refers to a header or body that is not in the ledger")

const headerColumns = `source, header AS bytes, format`

// Section returns a stored header.
func (ref StepRef) Section(ctx context.Context, id int64) (chunk.Header, error) {
	headers, err := ref.Headers(ctx, []int64{id})
	return headers[id], err
}

// Headers returns the stored headers of some sections, by their ids.
func (ref StepRef) Headers(ctx context.Context, ids []int64) (map[int64]chunk.Header, error) {
	headers := map[int64]chunk.Header{NoSection: {}}
	missing := func(id int64) bool { _, found := headers[id]; return !found }
	if !slices.ContainsFunc(ids, missing) {
		return headers, nil
	}
	type section struct {
		ID int64 `db:"section_id"`
		chunk.Header
	}
	sections, err := sqldb.ViewRows[section](ctx, ref.DB, `
		SELECT section_id, `+headerColumns+` FROM meta.tranche_section WHERE step_id = $1 AND section_id IN (`+sqldb.Integers(ids)+`)`, ref.Step)
	for _, s := range sections {
		headers[s.ID] = s.Header
	}
	if err == nil && slices.ContainsFunc(ids, missing) {
		err = ErrNotStored
	}
	return headers, err
}

// Sections returns all of a step's stored headers.
func (ref StepRef) Sections(ctx context.Context) ([]chunk.Header, error) {
	return sqldb.ViewRows[chunk.Header](ctx, ref.DB, `SELECT `+headerColumns+` FROM meta.tranche_section WHERE step_id = $1`, ref.Step)
}

// StoreLargeChunk stores a message that is too large for the broker.
func StoreLargeChunk(ctx context.Context, tx sqldb.Tx, step *Step, position int64, message []byte) error {
	return tx.Run(ctx, `INSERT INTO meta.tranche_parcel (step_id, epoch, position, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		step.ID, step.Epoch, position, message)
}

// LargeChunk returns the stored message of the chunk that starts at position.
func (ref StepRef) LargeChunk(ctx context.Context, position int64) ([]byte, error) {
	return sqldb.View(ctx, ref.DB, func(ctx context.Context, tx sqldb.Tx) (body []byte, err error) {
		// Sent alone, the query is answered in binary, which is half the size.
		err = tx.GetContext(ctx, &body, tx.DB.Meta(`SELECT body FROM meta.tranche_parcel WHERE step_id = $1 AND epoch = $2 AND position = $3`), ref.Step, ref.Epoch, position)
		if errors.Is(err, sql.ErrNoRows) {
			err = ErrNotStored
		}
		return body, err
	})
}
