#!/bin/sh
# A copy of another database: first the whole schema with its keys, and then each night what has changed.
. "$(dirname "$0")/../scratch.sh"

whole_schema() {
	tranche copy --from "$CRM" --from-table '*' --table '{name}' --mode truncate --with-keys
}

changed_customers() {
	tranche copy --from "$CRM" --from-table customers --table customers --mode upsert --key id \
		--since-column updated_at --overlap 5m
}

sync_subscriptions() {
	tranche copy --from "$CRM" --from-table subscriptions --table subscriptions --mode sync --key id "$@"
}

# Monday: every table is copied. The first incremental run takes all rows too, and leaves a cursor.
tranche run crm/monday.yaml --db "$CRM" --quiet
whole_schema
changed_customers

# Tuesday: 40 customers tie on updated_at, and three subscriptions are gone.
tranche run crm/tuesday.yaml --db "$CRM" --quiet
changed_customers
sync_subscriptions

# Wednesday: the overlap finds two changes that committed too late for Tuesday's run.
tranche run crm/wednesday.yaml --db "$CRM" --quiet
changed_customers

# Thursday: a sync deletes at most a tenth of a table, unless it is told otherwise.
tranche run crm/thursday.yaml --db "$CRM" --quiet
sync_subscriptions # exit 1
sync_subscriptions --max-delete 60%
tranche sql 'SELECT city, count(*), max(updated_at) FROM customers GROUP BY 1 ORDER BY 3, 1'
