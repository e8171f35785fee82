package recipes

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func jobFile(s *site) {
	const shop = "tranche run shop.yaml"
	crm, crmURL := s.newSource()
	hook := s.newHook()
	secrets := []string{hook.token}
	if testbed.IsPostgres(crm) {
		secrets = append(secrets, s.addPassword(crmURL))
	}
	monday, tuesday := s.records("sent/orders-0303.csv"), s.records("sent/orders-0304.csv")
	const day, customer = 1, 2
	hasOrders := func(orders []string) {
		s.t.Helper()
		s.holds(`SELECT * FROM orders`, orders)
		s.holds(`SELECT * FROM takings`, sumCents(s, orders, func(order []string) string { return order[day] }))
	}
	hasReport := func(file string, orders []string) {
		s.t.Helper()
		regions := map[string]string{}
		for _, row := range s.rows(crm, `SELECT c.id, r.name FROM customers c JOIN regions r ON r.id = c.region_id`) {
			id, name, _ := strings.Cut(row, ",")
			regions[id] = name
		}
		require.Equal(s.t, sumCents(s, orders, func(order []string) string { return regions[order[customer]] }), s.records(file))
	}

	// The steps finish in this order: the file's, the load, takings, and the two that are published together.
	s.run("Monday", shop, at(midChunk, 3), justAfter(finishing, 3), at(startingStep, 2), at(completing, 1))
	hasOrders(monday)
	s.mirrors(crm, "customers", "regions", "products")
	hasReport("regions-2025-03-03.csv", monday)
	mondaysProducts := s.rows(crm, `SELECT * FROM products`)

	r, _ := s.run("Tuesday", shop, at(finishing, 3), workerAtChunk(2))
	assert.Contains(s.t, r.Error, "a check returned 1 row")
	hasOrders(slices.Concat(monday, tuesday))
	s.holds(`SELECT * FROM products`, mondaysProducts)
	assert.NoFileExists(s.t, filepath.Join(s.dir, "regions-2025-03-04.csv"))

	// If the steps before the failed one ran again, takings would have Tuesday twice.
	s.run("Tuesday", shop, at(finishing, 2), at(finishing, 4))
	hasOrders(slices.Concat(monday, tuesday))
	s.mirrors(crm, "customers", "regions", "products")
	hasReport("regions-2025-03-04.csv", tuesday)

	r, _ = s.run("Wednesday", shop)
	assert.Equal(s.t, "shop", r.Job)
	hasOrders(slices.Concat(monday, tuesday))
	s.holds(`SELECT job_name FROM batch_job_instance`, []string{"shop", "shop", "shop/load orders", "shop/load orders"})
	s.holds(`SELECT step_name, count(DISTINCT job_instance_id) FROM tranche_progress WHERE job_name = 'shop' AND status = 'COMPLETED' GROUP BY 1`,
		[]string{"load orders,2", "takings,2", "copy customers,2", "copy regions,2", "copy products,2", "report,2"})
	leftovers, err := filepath.Glob(filepath.Join(s.dir, ".tranche*"))
	require.NoError(s.t, err)
	assert.Empty(s.t, leftovers)

	posts := hook.take()
	require.GreaterOrEqual(s.t, len(posts), 4)
	for _, secret := range secrets {
		assert.NotContains(s.t, fmt.Sprint(posts), secret)
		s.neverStoredOrPrinted(secret)
	}
}

// sumCents returns "group,sum" for each group of the orders, whose last field is their cents.
func sumCents(s *site, orders []string, group func(order []string) string) (rows []string) {
	sums := map[string]int{}
	for _, record := range orders {
		order := strings.Split(record, ",")
		cents, err := strconv.Atoi(order[len(order)-1])
		require.NoError(s.t, err)
		sums[group(order)] += cents
	}
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		rows = append(rows, fmt.Sprint(key, ",", sums[key]))
	}
	return rows
}

// addPassword has the script log in to its source with one, which the test's server does not check.
func (s *site) addPassword(source string) (password string) {
	address, err := url.Parse(source)
	require.NoError(s.t, err)
	if _, needed := address.User.Password(); needed {
		return address.User.String()
	}
	password = rand.Text()
	address.User = url.UserPassword(address.User.Username(), password)
	s.env = append(s.env, "CRM="+address.String())
	return password
}

func (s *site) neverStoredOrPrinted(secret string) {
	tables := s.rows(s.db, testbed.Pick(s.db,
		`SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`, `SELECT name FROM sqlite_schema WHERE type = 'table'`))
	require.Contains(s.t, tables, "batch_job_execution_params")
	for _, table := range tables {
		assert.NotContains(s.t, strings.Join(s.rows(s.db, `SELECT * FROM `+table), "\n"), secret, table)
	}
	for _, p := range s.processes {
		assert.NotContains(s.t, p.Stdout.String()+p.Stderr.String(), secret)
	}
}
