package transfer

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/sqldb"
)

// withKeys is for tuning, so that a restart can do without a key that the rows break.
const withKeys = "with-keys"

// keysOf returns a copy's table.Writer.Keys, which reads the source's once. It is nil
// without --with-keys.
func (s Shared) keysOf(p tranche.Params) (func(context.Context) (sqldb.Keys, error), error) {
	if !p.Bool(withKeys) {
		return nil, nil
	}
	if p.String("from-table") == "" {
		return nil, errs.Usage(errors.New("--with-keys needs --from-table, as a query has no keys; give a new table its primary key with --key"))
	}
	var mu sync.Mutex
	var known *sqldb.Keys
	return func(ctx context.Context) (sqldb.Keys, error) {
		mu.Lock()
		defer mu.Unlock()
		if known == nil {
			source, keys, err := query.Keys(ctx, query.Source{URL: p.String(From), Table: p.String("from-table")}, jobctx.From(ctx).DefaultDB)
			if err != nil {
				return keys, err
			}
			s.nameParents(p, source, &keys)
			renameColumns(&keys, newNames(p, source.Names()))
			known = &keys
		}
		return *known, nil
	}, nil
}

func newNames(p tranche.Params, columns []string) map[string]string {
	options := pipeline.Options{Table: p.String("table")}
	_ = options.ReadTransforms(p) // the copy's own step reports a mistake
	return options.NewNames(columns)
}

func renamed(columns []string, names map[string]string) (now []string) {
	for _, column := range columns {
		now = append(now, names[column])
	}
	return now
}

func renameColumns(keys *sqldb.Keys, names map[string]string) {
	keys.PrimaryKey, keys.NotNull = renamed(keys.PrimaryKey, names), renamed(keys.NotNull, names)
	for i := range keys.Numbered {
		keys.Numbered[i].Column = names[keys.Numbered[i].Column]
	}
	for i := range keys.Parents {
		keys.Parents[i].Columns = renamed(keys.Parents[i].Columns, names)
	}
	var indexes []sqldb.Index
	for _, index := range keys.Indexes {
		for was, is := range names {
			if was != is && mentions(index.Definition, was) {
				index.Definition = ""
			}
		}
		if index.Columns = renamed(index.Columns, names); index.Columns == nil && index.Definition == "" {
			keys.Others = append(keys.Others, "index "+index.Name+", as a column of it is renamed or dropped")
		} else {
			indexes = append(indexes, index)
		}
	}
	keys.Indexes = indexes
}

// nameParents says where each parent's copy is. That of one which is not copied along is
// looked for under its own name.
func (s Shared) nameParents(p tranche.Params, source *sqldb.Table, keys *sqldb.Keys) {
	for i := range keys.Parents {
		key := &keys.Parents[i]
		is := func(schema, table string) bool {
			return schema == key.Schema && (table == key.Table || source.DynamicTypes && strings.EqualFold(table, key.Table))
		}
		at := slices.IndexFunc(s.Copies, func(other tranche.Params) bool {
			name, err := sqldb.SplitTableName(other.String("from-table"))
			if name.Schema.Folded == "" || key.Schema == "" {
				name.Schema = sqldb.Identifier{Typed: key.Schema, Folded: key.Schema}
			}
			return err == nil && other.String(Location) == p.String(Location) && (is(name.Schema.Folded, name.Table.Folded) || is(name.Schema.Typed, name.Table.Typed))
		})
		parent := p
		switch {
		case is(source.Schema, source.Name):
		case at >= 0:
			parent = s.Copies[at]
		default:
			key.Copy = namesake(*key, source, p.String("table"))
			continue
		}
		key.Copy, key.Awaited = parent.String("table"), parent.Bool(withKeys)
		key.Referenced = renamed(key.Referenced, newNames(parent, key.Referenced))
	}
}

// namesake puts a parent beside the copy of its child, if it is beside the child.
func namesake(key sqldb.ParentKey, child *sqldb.Table, childCopy string) string {
	name, schema := key.Table, key.Schema
	if strings.ContainsAny(name, `." `) { // without quotes it is also found in lower case
		name = sqldb.Quote(name)
	}
	if schema == child.Schema {
		beside, _ := sqldb.SplitTableName(childCopy) // the writer reports a mistake
		schema = beside.Schema.Folded
	}
	if schema == "" {
		return name
	}
	return sqldb.Quote(schema) + "." + name
}

// mentions reports whether SQL has a name as a word of its own, wherever that is.
func mentions(sql, name string) bool {
	return regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `($|[^\pL\pN_])`).MatchString(sql)
}
