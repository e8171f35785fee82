#!/bin/sh
# Being told of a run that failed, was refused or never happened. Each run posts its result to NIGHTLY_HOOK, if you set that.
. "$(dirname "$0")/../scratch.sh"

nightly() {
	tranche load prices.csv --table prices --mode truncate --atomic --name prices --quiet --notify "$HOOK" "$@"
}

morning_check() {
	tranche status --job prices --within 26h "$@"
}

# Beforehand: the job has never run.
tranche migrate
morning_check # exit 1

# Monday: all is well, and the run prints nothing.
cp monday.csv prices.csv
nightly
morning_check

# Tuesday: a bad record fails the run.
sed '25s/[0-9]*$/free/' tuesday.csv >prices.csv
nightly # exit 1
morning_check # exit 1

# Wednesday: the file is right again. A second run says that it was skipped, and why.
cp tuesday.csv prices.csv
nightly
nightly --if-complete ok --json
morning_check

# Thursday: the file is missing, so the run is refused.
rm prices.csv
nightly # exit 3
morning_check # exit 1

# Friday: so is a file with a new column.
sed '1s/$/,currency/; 2,$s/$/,EUR/' monday.csv >prices.csv
nightly # exit 3
morning_check # exit 1

# Saturday: all is well again.
cp monday.csv prices.csv
nightly

# Sunday: the run never happens. A shorter limit stands in for the day that has passed.
morning_check --within 1ms # exit 1
