package doris

import (
	"context"
	"time"

	"github.com/tranche/tranche/internal/connector/parts"
	"github.com/tranche/tranche/internal/sqldb"
)

// pageSize is how many bytes of parts one query reads, and all of a batch that is in memory.
const pageSize = 1 << 20

// staged reads a writer's parts from the ledger, in order.
type staged struct {
	db    *sqldb.DB
	stage parts.Stage

	// page has the parts before the position end that are not yet returned.
	page   []part
	end    int64
	buffer []byte
}

type part struct {
	position int64
	body     []byte
}

// from returns another reader, which starts at a position.
func (s *staged) from(position int64) *staged {
	return &staged{db: s.db, stage: s.stage, end: position}
}

// position is where the parts that are not yet returned begin.
func (s *staged) position() int64 {
	if len(s.page) > 0 {
		return s.page[0].position
	}
	return s.end
}

// next returns a part before limit, or nil rows if there is none. They last until the next call.
func (s *staged) next(ctx context.Context, limit int64, timeout time.Duration) (position int64, rows []byte, err error) {
	for len(s.page) == 0 {
		if s.end >= limit {
			return s.end, nil, nil
		}
		if err := s.readPage(ctx, limit, timeout); err != nil {
			return 0, nil, err
		}
	}
	p := s.page[0]
	s.page = s.page[1:]
	s.buffer, err = parts.Decompress(s.buffer, p.body)
	return p.position, s.buffer, err
}

func (s *staged) readPage(ctx context.Context, limit int64, timeout time.Duration) error {
	var end int64
	page, err := sqldb.RetryFor(ctx, timeout, func(ctx context.Context) (page []part, err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err = s.db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			if end, err = s.stage.PageEnd(ctx, tx.Tx, s.end, limit, pageSize); err != nil {
				return err
			}
			return s.stage.Visit(ctx, tx.Tx, s.end, end, func(position int64, body []byte) error {
				page = append(page, part{position, body})
				return nil
			})
		})
		return page, err
	})
	if err == nil {
		s.page, s.end = page, end
	}
	return err
}
