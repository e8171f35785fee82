package tableset_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

var syncAll = []string{"--mode", "sync", "--max-delete", "100%"}

func TestASyncUnderDeferredKeys(t *testing.T) {
	const deferred = " DEFERRABLE INITIALLY DEFERRED"
	schema := strings.NewReplacer("REFERENCES people", "REFERENCES people"+deferred, "orders (id)", "orders (id)"+deferred).Replace(shop)
	eachSite(t, schema, func(t *testing.T, s site) {
		s.write("people.csv", "id,name\n1,ann\n", "orders.csv", "id,person\n20,1\n", "parcels.csv", "id,of_order\n100,20\n")
		assert.Contains(t, s.load(0, syncAll...), "3 written, 0 filtered, 0 rejected; 1 row deleted")
		assert.Equal(t, "1:ann | 20>1 | 100>20", s.shop())

		// A row that stays referred to fails the sync, and the input may then be mended.
		alone := append([]string{"load", filepath.Join(s.dir, "orders.csv")}, syncAll...)
		s.write("orders.csv", "id,person\n30,1\n")
		assert.Contains(t, s.run(1, alone...), "table orders does not give up the rows that the input lacks")
		s.write("orders.csv", "id,person\n20,1\n40,1\n")
		s.run(0, alone...)
		assert.Equal(t, "1:ann | 20>1 40>1 | 100>20", s.shop())

		assert.Regexp(t, "(?i)foreign key.*every table is as it was", s.load(1, append(syncAll, "--after", "DELETE FROM people")...))
	})
}

func TestASyncOfTablesThatReferToEachOther(t *testing.T) {
	eachSite(t, "", func(t *testing.T, s site) {
		s.exec(testbed.Pick(s.db, `
			CREATE TABLE shops (id integer PRIMARY KEY, boss integer); CREATE TABLE staff (id integer PRIMARY KEY, shop integer REFERENCES shops);
			ALTER TABLE shops ADD FOREIGN KEY (boss) REFERENCES staff;`, `
			CREATE TABLE shops (id integer PRIMARY KEY, boss integer REFERENCES staff); CREATE TABLE staff (id integer PRIMARY KEY, shop integer REFERENCES shops);`) + `
			CREATE TABLE sales (seller integer REFERENCES staff);
			INSERT INTO shops VALUES (1, NULL), (2, NULL); INSERT INTO staff VALUES (5, 1), (6, 2); UPDATE shops SET boss = id + 4; INSERT INTO sales VALUES (5)`)
		const state = "SELECT 'shop' || id || '>' || boss FROM shops UNION ALL SELECT 'staff' || id || '>' || shop FROM staff"

		s.write("shops.csv", "id,boss\n2,6\n", "staff.csv", "id,shop\n6,2\n")
		assert.Contains(t, s.load(1, syncAll...), "give up the rows that the input lacks")
		assert.Equal(t, "shop1>5 shop2>6 staff5>1 staff6>2", s.list(state))

		s.write("shops.csv", "id,boss\n1,5\n", "staff.csv", "id,shop\n5,1\n")
		assert.Contains(t, s.load(0, syncAll...), "2 rows deleted")
		assert.Equal(t, "shop1>5 staff5>1", s.list(state))
	})
}

func TestATableIsNotSyncedBesideItsPartition(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Postgres(t), `
		CREATE TABLE events (id integer PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF events DEFAULT; INSERT INTO events VALUES (1)`)
	s.write("events.csv", "id\n2\n", "rest.csv", "id\n1\n")
	assert.Contains(t, s.load(3, syncAll...), "the rows of table rest are also those of table events")
	assert.Equal(t, "1", s.list("SELECT id FROM events"))
}

func TestASyncOfManyParentsIndexesTheirChildren(t *testing.T) {
	const numbers = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) "
	eachSite(t, fmt.Sprintf("%s; %s INSERT INTO people SELECT i, 'old' FROM n; %[2]s INSERT INTO orders SELECT i + 10, i FROM n", shop, numbers), func(t *testing.T, s site) {
		s.writeShop()
		assert.Contains(t, s.load(0, syncAll...), "table orders has no index on its foreign key to people, so one is built")
		assert.Equal(t, today, s.shop())
	})
}
