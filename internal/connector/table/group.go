package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Group is tables that atomic writers stage side by side, and that one transaction
// publishes (grouppublish.go). A foreign key between two of them is judged only then, on the
// new rows, so a writer with such a key rejects late. Only the manager has the group.
type Group struct{ members []Member }

// A Member is one of a group's tables, with the step that writes it.
type Member struct {
	// Table is as the user typed it.
	Step, Table string
	Mode        Mode

	known ledger.Table
}

// NewGroup refuses members that cannot be published together.
func NewGroup(ctx context.Context, db *sqldb.DB, members []Member) (*Group, error) {
	g, steps := &Group{slices.Clone(members)}, map[string]string{}
	var emptied []*sqldb.Plan
	for i := range g.members {
		m := &g.members[i]
		err := db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			name, err := db.Dialect.CanonicalName(ctx, tx, m.Table)
			if other, taken := steps[name]; taken && err == nil {
				err = errs.Usage(fmt.Errorf("steps %s and %s both write table %s in one transaction; make one step of them", other, m.Step, m.Table))
			}
			if steps[name] = m.Step; err != nil {
				return err
			}
			table, err := m.find(ctx, tx)
			if table != nil && m.Mode == Truncate {
				emptied = append(emptied, &sqldb.Plan{Name: m.Table, Table: table.SQL()})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if err := g.checkSyncsApart(); err != nil {
		return nil, err
	}
	for _, plan := range emptied { // as its writer will, but before any has begun
		err := db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			l := sqldb.Load{Plan: plan, Tx: tx}
			return (&load{Load: l, loader: db.Dialect.Loader(l), group: g}).checkNoReferrer(ctx)
		})
		if err != nil {
			return nil, err
		}
	}
	return g, nil
}

// checkSyncsApart refuses a sync that would delete rows which another member writes.
func (g *Group) checkSyncsApart() error {
	for _, whole := range g.members {
		for _, part := range g.members {
			if (whole.Mode == Sync || part.Mode == Sync) && slices.Contains(whole.known.Children, part.known.Name) {
				return sqldb.Refusef("the rows of table %s are also those of table %s, so a sync of one would delete the other's input; leave one of them out",
					part.Table, whole.Table)
			}
		}
	}
	return nil
}

// find notes the member's name in the ledger, and returns its table if that exists.
func (m *Member) find(ctx context.Context, tx sqldb.Tx) (*sqldb.Table, error) {
	target, err := FindTarget(ctx, tx, m.Table)
	if err != nil {
		return nil, err
	}
	if target != nil {
		m.known = target.Table
		return target.table, nil
	}
	// In SQLite a foreign key can name a table that is yet to be created.
	name, err := tx.DB.Dialect.ParseTableName(m.Table)
	m.known.Name = sqldb.LowerASCII(name.SQL())
	return nil, err
}

// holds reports whether all the rows of the named table are also t's.
func holds(t ledger.Table, name string) bool {
	return name == t.Name || slices.Contains(t.Children, name)
}

// overlaps reports whether any may be.
func overlaps(t ledger.Table, name string) bool {
	return holds(t, name) || slices.Contains(t.Parents, name)
}

// empties reports whether the group, which may be nil, deletes all the rows of a table.
func (g *Group) empties(name string) bool {
	return g != nil && slices.ContainsFunc(g.members, func(m Member) bool { return m.Mode == Truncate && holds(m.known, name) })
}

// planMemberKeys notes the table's foreign keys to the group's other tables.
func (l *load) planMemberKeys(ctx context.Context, table *sqldb.Table) error {
	if l.group == nil {
		return nil
	}
	references, err := l.loader.References(ctx, table)
	if err != nil || len(references) == 0 {
		return err
	}
	own := targetOf(table)
	for _, r := range references {
		if overlaps(own.Table, r.To) || !slices.ContainsFunc(l.group.members, func(m Member) bool { return overlaps(m.known, r.To) }) {
			continue
		}
		if !sqldb.Subset(r.Columns, l.Names()) {
			r.Broken = ""
		}
		l.MemberKeys = append(l.MemberKeys, r.ForeignKey)
	}
	return nil
}

// leaveMemberKeysUnchecked keeps staged rows from being held to their parents' old rows.
func (l *load) leaveMemberKeysUnchecked() {
	l.Rehearse = l.Rehearse && len(l.MemberKeys) == 0
	l.ForeignKeys = slices.DeleteFunc(l.ForeignKeys, func(key sqldb.ForeignKey) bool {
		return slices.ContainsFunc(l.MemberKeys, func(member sqldb.ForeignKey) bool { return member.Name == key.Name })
	})
}

// eachOrphan calls found for each staged record whose parent another member lacks.
func (l *load) eachOrphan(ctx context.Context, found func(position int64, reason error)) error {
	for _, key := range l.MemberKeys {
		if key.Broken == "" {
			continue
		}
		var position int64
		var value string
		query := fmt.Sprintf("SELECT s.tranche_position, concat_ws(', ', %s) FROM %s s WHERE %s ORDER BY 1", sqldb.Prefixed("s.", key.Columns), l.Stage, key.Broken)
		err := sqldb.EachRow(ctx, l.Tx.Tx, query, nil, []any{&position, &value}, func() {
			found(position, fmt.Errorf("the row violates a foreign key: with its new rows, table %s has nothing for (%s) = %s",
				key.Parent, strings.Join(key.Columns, ", "), sqldb.Excerpt(value)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
