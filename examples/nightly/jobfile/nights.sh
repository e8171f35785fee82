#!/bin/sh
# The whole night as one job: see shop.yaml.
. "$(dirname "$0")/../scratch.sh"

export TRANCHE_SECRET_CRM="$CRM" TRANCHE_SECRET_HOOK="$HOOK"

# Monday: every step runs.
tranche run crm/monday.yaml --db "$CRM" --quiet
mkdir incoming
cp sent/orders-0303.csv incoming
tranche run shop.yaml day=2025-03-03

# Tuesday: an order has an unknown customer. Once that is mended, the job goes on at the step that failed.
cp sent/orders-0304.csv incoming
tranche run shop.yaml day=2025-03-04 # exit 1
tranche run crm/tuesday.yaml --db "$CRM" --quiet
tranche run shop.yaml day=2025-03-04

# Wednesday: a day that is done is not done twice.
tranche run shop.yaml day=2025-03-04 # exit 6
tranche list --job shop
cat regions-2025-03-04.csv
