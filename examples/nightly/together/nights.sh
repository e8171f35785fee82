#!/bin/sh
# A folder of related files replaces their tables in one transaction, or not at all.
. "$(dirname "$0")/../scratch.sh"

nightly() {
	tranche load export --table '{name}' --mode truncate \
		--check 'SELECT id FROM orders o WHERE cents <> (SELECT coalesce(sum(cents), 0) FROM order_lines WHERE order_id = o.id)' "$@"
}

# Monday: the first export. By their names, the children would come before their parents.
tranche run schema.yaml
cp -R monday export
nightly

# Tuesday: customers and orders have come and gone.
cp tuesday/* export
nightly

# Wednesday: a file was cut short, so the check fails, and Tuesday's rows stay until all of it is there.
cp wednesday/* export
head -n 28 wednesday/order_lines.csv >export/order_lines.csv
nightly # exit 1
cp wednesday/order_lines.csv export
nightly

# Thursday: credits.csv has no records. Wednesday's rows stay, until someone says that this is right.
cp thursday/* export
nightly # exit 1
nightly --expect-rows 0..
tranche sql 'SELECT name, count(*), sum(cents) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY 1 ORDER BY 1'
