package nights

import (
	"fmt"
	"slices"
	"strings"
)

type dialect string

const (
	postgres dialect = "postgres"
	sqlite   dialect = "sqlite"
)

// A feature is something that the target table may have.
type feature string

const (
	primaryKey      feature = "primary key"       // id
	secondKey       feature = "second unique key" // code
	checks          feature = "checks"            // amount is neither NULL nor negative
	foreignKey      feature = "foreign key"       // region is not unknownRegion
	selfReference   feature = "self reference"    // parent is NULL or some id
	refusingTrigger feature = "refusing trigger"  // amount is not refusedAmount
	changingTrigger feature = "changing trigger"  // amount is lowered to highestAmount
	partitions      feature = "partitions"
	unlogged        feature = "unlogged"
)

var features = []feature{primaryKey, secondKey, checks, foreignKey, selfReference, refusingTrigger, changingTrigger, partitions, unlogged}

const (
	unknownRegion = "9"
	refusedAmount = "13"
	highestAmount = 900
)

// table is the target, which is always named t and has the columns of a record.
type table struct {
	dialect  dialect
	features []feature
}

func (t table) has(f feature) bool { return slices.Contains(t.features, f) }

func (t table) hasTrigger() bool { return t.has(refusingTrigger) || t.has(changingTrigger) }

// admits reports whether f goes with the features that the table has so far.
func (t table) admits(f feature) bool {
	switch f {
	case secondKey, selfReference:
		return t.has(primaryKey)
	case partitions: // every unique key would have to include id
		return t.dialect == postgres && !t.has(secondKey)
	case unlogged: // a partitioned table is logged, and may not refer to partitions that are not
		return t.dialect == postgres && (!t.has(partitions) || !t.has(selfReference))
	}
	return true
}

func randomTable(d dice, dialect dialect) table {
	t := table{dialect: dialect}
	for _, f := range features {
		percent := 35
		if f == primaryKey {
			percent = 70
		}
		if d.chance(percent) && t.admits(f) {
			t.features = append(t.features, f)
		}
	}
	return t
}

// with returns sql if the table has f.
func (t table) with(f feature, sql string) string {
	if t.has(f) {
		return sql
	}
	return ""
}

func (t table) ddl() string {
	columns := strings.Join([]string{
		"id bigint" + t.with(primaryKey, " PRIMARY KEY"),
		"code text" + t.with(secondKey, " UNIQUE"),
		"parent bigint" + t.with(selfReference, " REFERENCES t (id)"),
		"region bigint" + t.with(foreignKey, " REFERENCES regions (id)"),
		"amount bigint" + t.with(checks, " NOT NULL CHECK (amount >= 0)"),
		"tag text",
	}, ", ")
	ddl := t.with(foreignKey, "CREATE TABLE regions (id bigint PRIMARY KEY); INSERT INTO regions VALUES (1), (2), (3);\n")
	create := "CREATE " + t.with(unlogged, "UNLOGGED ") + "TABLE"
	if t.has(partitions) {
		ddl += fmt.Sprintf("CREATE TABLE t (%s) PARTITION BY HASH (id);\n", columns)
		for i := range 2 {
			ddl += fmt.Sprintf("%s t%d PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER %[2]d);\n", create, i)
		}
	} else {
		ddl += fmt.Sprintf("%s t (%s);\n", create, columns)
	}
	return ddl + t.with(refusingTrigger, t.refusingTrigger()) + t.with(changingTrigger, t.changingTrigger())
}

func (t table) refusingTrigger() string {
	when := "NEW.amount = " + refusedAmount
	if t.dialect == postgres {
		return postgresTrigger("refuse", when, "RAISE 'unlucky'")
	}
	return sqliteTriggers("refuse", "BEFORE", when, "SELECT RAISE(ABORT, 'unlucky')")
}

func (t table) changingTrigger() string {
	when, set := fmt.Sprint("NEW.amount > ", highestAmount), fmt.Sprint("amount = ", highestAmount)
	if t.dialect == postgres {
		return postgresTrigger("cap", when, "NEW."+set)
	}
	return sqliteTriggers("cap", "AFTER", when, "UPDATE t SET "+set+" WHERE rowid = NEW.rowid")
}

func postgresTrigger(name, when, action string) string {
	return fmt.Sprintf("CREATE FUNCTION %[1]s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %[3]s; RETURN NEW; END $$;\n"+
		"CREATE TRIGGER %[1]s BEFORE INSERT OR UPDATE ON t FOR EACH ROW WHEN (%[2]s) EXECUTE FUNCTION %[1]s();\n", name, when, action)
}

func sqliteTriggers(name, time, when, action string) (ddl string) {
	for _, event := range []string{"insert", "update"} {
		ddl += fmt.Sprintf("CREATE TRIGGER %s_%s %s %[2]s ON t WHEN %[4]s BEGIN %[5]s; END;\n", name, event, time, when, action)
	}
	return ddl
}
