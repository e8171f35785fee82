package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table/internal/depgraph"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// A publication is one attempt to publish a group. It locks the tables in the order of
// their names, deletes children first, and then writes parents first.
type publication struct {
	group *Group
	tx    sqldb.Tx
	// parts are in the order of their tables' names.
	parts []*part
	// dropIndexes undoes indexChildren.
	dropIndexes []string
}

// A part is a member in the publishing transaction.
type part struct {
	chunkstep.Member
	*load
	target     *Target
	references []sqldb.Reference
}

// A cycle is tables that refer to each other, so that none can go first. Most are of one table.
type cycle []*part

// publishedValue tells a member's Finish that its cycle has written its rows.
const publishedValue = chunk.Value[bool](".table.published")

// Finish returns what publishes the group. around may put the user's SQL before and after
// the tables' own.
func (g *Group) Finish(around func(chunkstep.JointFinish) chunkstep.JointFinish) chunkstep.JointFinish {
	return func(ctx context.Context, raw *sqlx.Tx, members []chunkstep.Member) error {
		tx, err := sqldb.TxOf(raw)
		if err != nil {
			return err
		}
		p := &publication{group: g, tx: tx}
		if err := p.lock(ctx, members); err != nil {
			return err
		}
		publish := around(func(ctx context.Context, _ *sqlx.Tx, _ []chunkstep.Member) error { return p.run(ctx) })
		if err := p.parts[0].checked(ctx, func() error { return publish(ctx, raw, members) }); err != nil {
			return restageIfBad(err)
		}
		// Last, as it holds up the tables' readers until COMMIT, and cannot be done while checks are pending.
		return tx.ExecAll(ctx, p.dropIndexes...)
	}
}

const fixAndRerun = "every table is as it was. Fix the input or the tables, and run the same command"

// restageIfBad has all the members read again if the rows are at fault, as the fix for
// one's may be in the input of another.
func restageIfBad(err error) error {
	switch _, ofRecord := errors.AsType[*ledger.Failure](err); {
	case !ofRecord && !isRefusal(err):
		return sqldb.WithAdvice(err)
	case !ofRecord && !errors.Is(err, errs.ErrAdvised):
		err = errs.Advise(err, fixAndRerun)
	}
	return errs.Mark(errs.ErrRestage, err)
}

func (p *publication) lock(ctx context.Context, members []chunkstep.Member) error {
	for _, m := range members {
		t := &part{Member: m}
		err := m.Call(func(ctx context.Context, step *chunk.Control) (err error) {
			w := Writer{Group: p.group}
			if _, t.load, err = w.reopen(ctx, step); err == nil {
				t.target, err = w.Target(ctx, p.tx)
			}
			if err == nil { // before any table is judged by another's rows
				err = t.requireStage(ctx)
			}
			return err
		})
		if err != nil {
			return err
		}
		p.parts = append(p.parts, t)
	}
	slices.SortFunc(p.parts, func(a, b *part) int { return cmp.Compare(a.target.Name, b.target.Name) })
	for i, t := range p.parts {
		if i > 0 && t.target.Name == p.parts[i-1].target.Name {
			return fmt.Errorf("steps %s and %s both write table %s, as the database cuts long names short; give one a shorter name", p.parts[i-1].Step, t.Step, t.Table)
		}
		err := t.target.Lock(ctx, p.tx)
		if err == nil && t.Mode == Truncate {
			err = p.tx.ExecAll(ctx, t.loader.Statements().LockWriters)
		}
		if err != nil {
			return fmt.Errorf("cannot lock table %s: %w", t.Name, err)
		}
	}
	return nil
}

func (p *publication) run(ctx context.Context) error {
	cycles, err := p.parentsFirst(ctx)
	if err == nil {
		err = cycle(p.parts).eachSync((*load).planDeletion)
	}
	if err == nil {
		err = p.indexChildren(ctx, cycles)
	}
	if err != nil {
		return err
	}
	for _, c := range slices.Backward(cycles) {
		if err := c.deleteOld(ctx); err != nil {
			return err
		}
	}
	for _, c := range cycles {
		if err := c.writeNew(ctx); err != nil {
			return err
		}
	}
	for _, c := range slices.Backward(cycles) {
		if err := c.deleteHeld(ctx); err != nil {
			return err
		}
	}
	return cycle(p.parts).call(addHeldForeignKeys)
}

// parentsFirst orders the tables by the keys that they have now, after the user's --before.
func (p *publication) parentsFirst(ctx context.Context) (cycles []cycle, err error) {
	all := make([]int, len(p.parts))
	for i, t := range p.parts {
		all[i] = i
		if t.references, err = t.loader.References(ctx, t.target.table); err != nil {
			return nil, err
		}
	}
	parentsOf := func(child int) (parents []int) {
		for _, r := range p.parts[child].references {
			for i, parent := range p.parts {
				if overlaps(parent.target.Table, r.To) {
					parents = append(parents, i)
				}
			}
		}
		return parents
	}
	for _, component := range depgraph.Components(len(all), all, parentsOf) {
		c := make(cycle, len(component))
		for i, at := range component {
			c[i] = p.parts[at]
		}
		cycles = append(cycles, c)
	}
	return cycles, nil
}

func (c cycle) call(hook chunkstep.Hook) error {
	for _, t := range c {
		if err := t.Call(hook); err != nil {
			return err
		}
	}
	return nil
}

// eachSync calls do for the tables that are synced, each with its step's values.
func (c cycle) eachSync(do func(*load, context.Context) error) error {
	for _, t := range c {
		if t.Sync == nil {
			continue
		}
		if err := t.Call(func(ctx context.Context, _ *chunk.Control) error { return do(t.load, ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (c cycle) names() string { return sqldb.Join(c, ", ", func(t *part) string { return t.Name }) }

// deleteOld empties the tables of a truncate, and deletes what it can for a sync. Only
// a table that is emptied may refer to one that is, so in a cycle all are or none.
func (c cycle) deleteOld(ctx context.Context) error {
	var statements []string
	for _, t := range c {
		if t.Mode == Truncate && len(c) > 1 {
			if err := t.failIfReferred(ctx); err != nil {
				return err
			}
			statements = append(statements, "DELETE FROM "+t.Table)
		}
	}
	if len(statements) > 0 {
		if err := c[0].loader.RunAsOne(ctx, statements); err != nil {
			return fmt.Errorf("cannot empty tables %s, which refer to each other: %w", c.names(), sqldb.WithDetail(err))
		}
	}
	for _, t := range c {
		if t.Mode != Truncate {
			continue
		}
		if err := t.deleteAll(ctx); err != nil { // in a cycle, only for its checks
			return fmt.Errorf("cannot empty table %s: %w", t.Name, sqldb.WithDetail(err))
		}
	}
	return c.eachSync((*load).deleteUnlessHeld)
}

// deleteHeld ends the syncs. In a cycle, the rows that are to go may be holding each other.
func (c cycle) deleteHeld(ctx context.Context) error {
	held := slices.DeleteFunc(slices.Clone(c), func(t *part) bool { return t.toDelete == 0 })
	if len(held) > 1 {
		var statements []string
		for _, t := range held {
			statements = append(statements, t.deleteStatements()...)
		}
		if err := c[0].checked(ctx, func() error { return c[0].loader.RunAsOne(ctx, statements) }); err != nil {
			return fmt.Errorf("tables %s do not give up the rows that the input lacks: %w", held.names(), sqldb.WithDetail(err))
		}
	}
	return c.eachSync((*load).finishDeletion)
}

func (c cycle) writeNew(ctx context.Context) error {
	if len(c) > 1 {
		if err := c.publishAsOne(ctx); err != nil {
			return err
		}
	}
	for _, t := range c {
		if err := t.Finish(); err != nil {
			return err
		}
	}
	return nil
}

// publishAsOne rejects no record, as others in any of the tables could hang on it.
func (c cycle) publishAsOne(ctx context.Context) error {
	var statements []string
	for _, t := range c {
		if err := t.gather(ctx); err != nil {
			return err
		}
		statements = append(statements, t.loader.PublishStatement())
	}
	err := c[0].loader.RunAsOne(ctx, statements)
	for _, t := range c { // where the keys wait for COMMIT, which would name no row
		if err != nil {
			break
		}
		var first error
		err = t.eachOrphan(ctx, func(position int64, reason error) {
			if first != nil {
				return
			}
			record := "a record"
			if t.RejectsLate { // any other may have had partitions, whose positions do not count records
				record = fmt.Sprint("record ", position+1)
			}
			first = errs.Reject(fmt.Errorf("%s for table %s: %w", record, t.Name, reason), errs.NoItem)
		})
		err = cmp.Or(err, first)
	}
	if isRefusal(err) {
		return errs.Mark(errs.ErrRestage, errs.Advise(
			fmt.Errorf("tables %s refer to each other, so their rows go in all at once or not at all: %s", c.names(), sqldb.WithDetail(err).Error()),
			fixAndRerun))
	} else if err != nil {
		return fmt.Errorf("cannot publish to tables %s, which refer to each other: %w", c.names(), sqldb.WithDetail(err))
	}
	return c.call(func(ctx context.Context, _ *chunk.Control) error { return publishedValue.Set(ctx, true) })
}

// costlyScans is from how many rows read, in the search for children, an index is worth building.
const costlyScans = 20_000_000

// indexChildren builds the indexes that would be missed. For each parent that it deletes,
// a database looks for children, and PostgreSQL then reads even those that are deleted
// already. SQLite also looks for those of a parent that is inserted after some child.
func (p *publication) indexChildren(ctx context.Context, cycles []cycle) error {
	for _, c := range cycles {
		for _, child := range c {
			for i, r := range child.references {
				at := slices.IndexFunc(p.parts, func(t *part) bool { return overlaps(t.target.Table, r.To) })
				if at < 0 || r.MissingIndex == "" {
					continue
				}
				scanned, err := scansOf(ctx, p.parts[at], child, len(c) > 1 && slices.Contains(c, p.parts[at]))
				if err == nil && scanned >= costlyScans {
					err = p.index(ctx, child, r, fmt.Sprintf("tranche_children_%s_%d", child.StepID, i))
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// scansOf estimates how many of a child's rows would be read for want of an index.
func scansOf(ctx context.Context, parent, child *part, inCycle bool) (float64, error) {
	searches := parent.toDelete
	if parent.Mode == Truncate || inCycle {
		rows, err := parent.count(ctx, parent.Table)
		if err != nil {
			return 0, err
		}
		searches = rows
	}
	if searches == 0 && !inCycle {
		return 0, nil
	}
	children, err := child.count(ctx, child.Table)
	if inCycle {
		searches, children = searches+parent.step.Committed, children+child.step.Committed
	}
	return float64(searches) * float64(children), err
}

func (p *publication) index(ctx context.Context, child *part, r sqldb.Reference, name string) error {
	on := " ON " + child.Table + " (" + r.MissingIndex + ")"
	advice := fmt.Sprintf("table %s has no index on its foreign key to %s", child.Name, r.Parent)
	if !r.MayIndex || child.NoCreate {
		child.Log.Warn(advice + ", so publishing may take very long; have its owner run: CREATE INDEX" + on)
		return nil
	}
	child.Log.Info(advice + ", so one is built for this transaction; to save that, index (" + r.MissingIndex + ")")
	p.dropIndexes = append(p.dropIndexes, "DROP INDEX "+sqldb.Qualified(child.target.table.Schema, name))
	return p.tx.ExecAll(ctx, "CREATE INDEX "+sqldb.Quote(name)+on)
}
