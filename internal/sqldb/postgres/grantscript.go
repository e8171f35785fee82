package postgres

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// A privilegeSet is some privileges on one object. Its fields are SQL.
type privilegeSet struct {
	kind, object string
	privileges   []string
	optional     bool
}

// grantsTo returns a statement for each list of privileges, with all the objects that need it.
func grantsTo(role string, sets []privilegeSet) (grants sqldb.Grants) {
	for len(sets) > 0 {
		first, grant := sets[0], sqldb.Grant{Role: role, Optional: true}
		var objects []string
		sets = slices.DeleteFunc(slices.Clone(sets), func(s privilegeSet) bool {
			alike := s.kind == first.kind && slices.Equal(s.privileges, first.privileges)
			if alike {
				objects, grant.Optional = append(objects, s.object), grant.Optional && s.optional
			}
			return alike
		})
		grant.Statement = fmt.Sprintf("GRANT %s ON %s %s TO %s;", strings.Join(first.privileges, ", "), first.kind, strings.Join(objects, ", "), role)
		grants = append(grants, grant)
	}
	return grants
}

func kindOfObject(object sqldb.MetaObject) string {
	if object.Sequence {
		return "SEQUENCE"
	}
	return "TABLE"
}

// GrantScript names each object, as ALL TABLES would take in the user's own.
func (Dialect) GrantScript(role, schema string, objects []sqldb.MetaObject) (string, error) {
	const longest = 63
	switch {
	case role == "" || len(role) > longest || !utf8.ValidString(role) || strings.ContainsRune(role, 0):
		return "", errs.Usage(fmt.Errorf("--role %q is not a role's name, which is text of 1 to %d bytes", role, longest))
	case role == "public":
		return "", errs.Usage(fmt.Errorf("--role %s would let every role change the ledger; name the one that runs the jobs", role))
	}
	var script strings.Builder
	// Only the server knows the names of the database and of the default schema.
	grantOnCurrent := func(what, function string) {
		block := fmt.Sprintf("BEGIN EXECUTE format('GRANT %s %%I TO %%I', %s(), %s); END", what, function, pq.QuoteLiteral(role))
		quote := "$$"
		for n := 1; strings.Contains(block, quote); n++ {
			quote = fmt.Sprintf("$q%d$", n)
		}
		fmt.Fprintf(&script, "DO %s %s %[1]s;\n", quote, block)
	}
	grantOnCurrent("TEMPORARY ON DATABASE", "current_database")
	if schema == "" {
		grantOnCurrent("USAGE ON SCHEMA", "current_schema")
	} else {
		fmt.Fprintf(&script, "GRANT USAGE ON SCHEMA %s TO %s;\n", sqldb.Quote(schema), sqldb.Quote(role))
	}
	for _, object := range objects {
		fmt.Fprintf(&script, "GRANT %s ON %s %s TO %s;\n", strings.Join(object.Privileges, ", "), kindOfObject(object), sqldb.Qualified(schema, object.Name), sqldb.Quote(role))
	}
	return script.String(), nil
}
