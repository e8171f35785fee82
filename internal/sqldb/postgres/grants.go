package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// A privilegeCheck collects what a role lacks. It goes by objects' numbers, as even
// resolving a name fails without USAGE on its schema. Names from the server are quoted.
type privilegeCheck struct {
	sqldb.Needs
	tx *sqlx.Tx

	Role, Database       string
	Superuser, Temporary bool
	// HiddenSchema is the first on the search path, if the role may use none of them.
	HiddenSchema  string `db:"hidden_schema"`
	CreatesHelper bool   `db:"creates_helper"`

	lacking []privilegeSet
	// ownership has the statements that no GRANT can replace.
	ownership sqldb.Grants
}

const roleQuery = `
SELECT quote_ident(current_user) AS role, quote_ident(current_database()) AS database, current_setting('is_superuser') = 'on' AS superuser,
  has_database_privilege(current_database(), 'TEMPORARY') AS temporary, ` + createsHelpers + ` AS creates_helper,
  coalesce((SELECT nspname FROM regexp_split_to_table(current_setting('search_path'), '\s*,\s*') WITH ORDINALITY path(entry, n)
    JOIN pg_namespace ON entry IN (quote_ident(nspname), '"' || nspname || '"') OR entry = '"$user"' AND nspname = current_user
    WHERE current_schema() IS NULL ORDER BY n LIMIT 1), '') AS hidden_schema`

func (Dialect) MissingGrants(ctx context.Context, tx *sqlx.Tx, needs sqldb.Needs) (sqldb.Grants, error) {
	c := &privilegeCheck{Needs: needs, tx: tx}
	if err := c.run(sqldb.Own(ctx)); err != nil {
		return nil, fmt.Errorf("cannot look up this role's privileges: %w", err)
	}
	grants := append(grantsTo(c.Role, c.lacking), c.ownership...)
	for i := range grants {
		grants[i].Location = needs.Location
	}
	return grants, nil
}

func (c *privilegeCheck) run(ctx context.Context) error {
	if err := c.tx.GetContext(ctx, c, roleQuery, c.MetaSchema); err != nil || c.Superuser {
		return err
	}
	for _, read := range c.Reads {
		if err := c.checkRead(ctx, read); err != nil {
			return err
		}
	}
	for _, write := range c.Writes {
		if err := c.checkWrite(ctx, write); err != nil {
			return err
		}
	}
	return c.checkMeta(ctx)
}

func (c *privilegeCheck) lacks(privilege, kind, object string, optional bool) {
	i := slices.IndexFunc(c.lacking, func(s privilegeSet) bool { return s.kind == kind && s.object == object })
	if i < 0 {
		i, c.lacking = len(c.lacking), append(c.lacking, privilegeSet{kind: kind, object: object, optional: true})
	}
	set := &c.lacking[i]
	if set.optional = set.optional && optional; !slices.Contains(set.privileges, privilege) {
		set.privileges = append(set.privileges, privilege)
	}
}

// A relation is what the role may do with a table or sequence as a whole.
type relation struct {
	Name, Qualified, Schema string
	UsesSchema              bool `db:"uses_schema"`
	Owns                    bool
	Privileges              pq.StringArray
}

const relationsQuery = `
SELECT c.relname AS name, format('%I.%I', n.nspname, c.relname) AS qualified, quote_ident(n.nspname) AS schema,
  has_schema_privilege(n.oid, 'USAGE') AS uses_schema, pg_has_role(c.relowner, 'USAGE') AS owns,
  CASE c.relkind WHEN 'S' THEN ARRAY(SELECT 'USAGE' WHERE has_sequence_privilege(c.oid, 'USAGE, UPDATE'))
    ELSE ARRAY(SELECT p FROM unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) p WHERE has_table_privilege(c.oid, p)) END AS privileges
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE `

func (c *privilegeCheck) require(r relation, privilege, kind string, optional bool) {
	if !r.UsesSchema {
		c.lacks("USAGE", "SCHEMA", r.Schema, optional)
	}
	if !slices.Contains(r.Privileges, privilege) {
		c.lacks(privilege, kind, r.Qualified, optional)
	}
}

func (c *privilegeCheck) checkMeta(ctx context.Context) error {
	if len(c.Meta) == 0 {
		return nil
	}
	var names []string
	for _, object := range c.Meta {
		names = append(names, object.Name)
	}
	var found []relation
	err := c.tx.SelectContext(ctx, &found, relationsQuery+`c.relname = ANY ($1) AND CASE $2 WHEN '' THEN pg_table_is_visible(c.oid) ELSE n.nspname = $2 END ORDER BY 1`,
		pq.Array(names), cmp.Or(c.MetaSchema, c.HiddenSchema))
	for _, r := range found {
		object := c.Meta[slices.Index(names, r.Name)]
		for _, privilege := range object.Privileges {
			c.require(r, privilege, kindOfObject(object), slices.Contains(object.Optional, privilege))
		}
	}
	return err
}

// A userTable is a relation with what the role may do with each column.
type userTable struct {
	relation
	columns []columnRights
}

type columnRights struct {
	Name, Quoted string
	Privileges   pq.StringArray
	// Sequences are those of its default that the role may not use. An identity needs no grant.
	Sequences pq.StringArray
	// TypeSchema is that of its type, if the role may not use it.
	TypeSchema string `db:"type_schema"`
}

const columnRightsQuery = `
SELECT a.attname AS name, quote_ident(a.attname) AS quoted,
  ARRAY(SELECT p FROM unnest('{SELECT,INSERT,UPDATE}'::text[]) p WHERE has_column_privilege(a.attrelid, a.attnum, p)) AS privileges,
  ARRAY(SELECT (pg_identify_object('pg_class'::regclass, s.seqrelid, 0)).identity
    FROM pg_depend d JOIN pg_sequence s ON d.refclassid = 'pg_class'::regclass AND s.seqrelid = d.refobjid
    WHERE d.classid = CASE WHEN a.atthasdef THEN 'pg_attrdef'::regclass ELSE 'pg_type'::regclass END AND d.objid = coalesce(f.oid, t.oid)
      AND NOT has_sequence_privilege(s.seqrelid, 'USAGE, UPDATE')) AS sequences,
  CASE WHEN has_schema_privilege(t.typnamespace, 'USAGE') THEN '' ELSE t.typnamespace::regnamespace::text END AS type_schema
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

func (c *privilegeCheck) rightsOn(ctx context.Context, table *sqldb.Table) (t userTable, err error) {
	if err := c.tx.GetContext(ctx, &t.relation, relationsQuery+`c.oid = $1`, table.ID); err != nil {
		return t, err
	}
	err = c.tx.SelectContext(ctx, &t.columns, columnRightsQuery, table.ID)
	return t, err
}

// requireColumns asks for a privilege on the named columns, or with no names on any. A
// role that has it for some columns is given it for more, and not for the whole table.
func (c *privilegeCheck) requireColumns(t userTable, privilege string, names []string, optional bool) {
	var lacking []string
	some := false
	for _, column := range t.columns {
		if slices.Contains(column.Privileges, privilege) {
			some = true
		} else if slices.Contains(names, column.Name) {
			lacking = append(lacking, column.Quoted)
		}
	}
	switch {
	case !some:
	case len(lacking) == 0:
		t.Privileges = []string{privilege}
	default:
		privilege += " (" + strings.Join(lacking, ", ") + ")"
	}
	c.require(t.relation, privilege, "TABLE", optional)
}

// find is [sqldb.Describe], but sees along a search path that the role may not use.
func (c *privilegeCheck) find(ctx context.Context, text string) (sqldb.TableName, *sqldb.Table, error) {
	name, err := sqldb.SplitTableName(text)
	if err != nil {
		return name, nil, nil // whoever uses the name reports it
	}
	name.Schema = cmp.Or(name.Schema, sqldb.Identifier{Typed: c.HiddenSchema, Folded: c.HiddenSchema})
	table, err := Dialect{}.FindTable(ctx, c.tx, name)
	return name, table, err
}

func (c *privilegeCheck) checkRead(ctx context.Context, name string) error {
	_, table, err := c.find(ctx, name)
	if table == nil || err != nil {
		return err
	}
	t, err := c.rightsOn(ctx, table)
	if err == nil {
		c.requireColumns(t, "SELECT", table.Names(), false)
	}
	return err
}

func (c *privilegeCheck) checkWrite(ctx context.Context, w sqldb.TableWrite) (err error) {
	var name sqldb.TableName
	if w.Table == nil {
		if name, w.Table, err = c.find(ctx, w.Name); err != nil {
			return err
		}
	}
	sharesHelpers := w.NoCreate || !c.CreatesHelper
	needsScratch := w.Mode == sqldb.Upsert || w.Table != nil && w.Table.RefusesCopy
	if !c.Temporary && (w.Mode == sqldb.Sync || w.Atomic && sharesHelpers || !w.Atomic && needsScratch) {
		c.lacks("TEMPORARY", "DATABASE", c.Database, false)
	}
	switch {
	case w.Table == nil && w.NoCreate:
		return nil
	case w.Table == nil:
		return c.checkCreate(ctx, name.Schema.Folded, !w.Planned) // an earlier step may yet make it
	}
	t, err := c.rightsOn(ctx, w.Table)
	if err != nil {
		return err
	}
	c.checkMode(t, w)
	for _, column := range t.columns {
		written := slices.Contains(w.Columns, column.Name)
		if !written {
			for _, sequence := range column.Sequences {
				c.lacks("USAGE", "SEQUENCE", sequence, !w.Planned)
			}
		}
		// A helper table names its columns' types.
		if column.TypeSchema != "" && (w.Atomic || needsScratch || w.Mode.Upserts()) && (written || !w.Planned) {
			c.lacks("USAGE", "SCHEMA", column.TypeSchema, !w.Planned)
		}
	}
	if w.AddsColumns && !t.Owns {
		c.ownership = append(c.ownership, sqldb.Grant{
			Role: c.Role, Optional: !w.Planned, Statement: fmt.Sprintf("ALTER TABLE %s OWNER TO %s; -- for --add-columns", t.Qualified, c.Role),
		})
	}
	return nil
}

func (c *privilegeCheck) checkMode(t userTable, w sqldb.TableWrite) {
	c.requireColumns(t, "INSERT", w.Columns, false)
	switch {
	case w.Mode.Upserts():
		// ON CONFLICT reads the key, and counts a new row's values as read too.
		c.requireColumns(t, "SELECT", w.Columns, false)
		updated := slices.DeleteFunc(slices.Clone(w.Columns), func(name string) bool { return slices.Contains(w.Key, name) })
		if len(updated) > 0 || !w.Planned {
			c.requireColumns(t, "UPDATE", updated, !w.Planned)
		}
		if w.Mode == sqldb.Sync {
			c.require(t.relation, "DELETE", "TABLE", false)
		}
	case w.Mode == sqldb.Truncate && w.Atomic:
		c.requireColumns(t, "SELECT", nil, false) // to see that DELETE has left nothing
		c.require(t.relation, "DELETE", "TABLE", false)
	case w.Mode == sqldb.Truncate:
		c.require(t.relation, "TRUNCATE", "TABLE", false)
	}
}

const schemaRightsQuery = `
SELECT quote_ident(nspname), ARRAY(SELECT p FROM unnest('{USAGE,CREATE}'::text[]) p WHERE NOT has_schema_privilege(oid, p))
FROM pg_namespace WHERE nspname = coalesce(nullif($1, ''), current_schema())`

func (c *privilegeCheck) checkCreate(ctx context.Context, schema string, optional bool) error {
	var lacking pq.StringArray
	err := c.tx.QueryRowContext(ctx, schemaRightsQuery, schema).Scan(&schema, &lacking)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	for _, privilege := range lacking {
		c.lacks(privilege, "SCHEMA", schema, optional)
	}
	return err
}
