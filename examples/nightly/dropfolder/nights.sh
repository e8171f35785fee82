#!/bin/sh
# A drop folder from cron. Whatever arrives, one command loads each record once, with its file and line.
. "$(dirname "$0")/../scratch.sh"

nightly() {
	tranche load 'incoming/*.csv*' --table orders --new-files --settle 5m --archive done \
		--add-columns --set 'source=split(_file, "/")[-1]' --set source_line=_line
}

# Makes the files look as if they had arrived hours before.
settle() { touch -t 202503010000 incoming/*; }

# Monday: two shops send their orders.
mkdir incoming
cp sent/north-0303.csv sent/south-0303.csv incoming
settle
nightly

# Tuesday: a new file, a re-send, a gzipped re-send, and an upload that is still going on.
cp sent/north-0304.csv incoming
cp sent/north-0303.csv incoming/north-0303-again.csv
gzip <sent/south-0303.csv >incoming/south-0303.csv.gz
settle
head -c 300 sent/south-0304.csv >incoming/south-0304.csv
nightly

# Wednesday: that upload has died after 20 records, and a bad file lies between two good ones.
head -n 21 sent/south-0304.csv >incoming/south-0304.csv
cp sent/east-0305.csv sent/south-0305.csv incoming
sed '25s/[0-9]*$/twelve/' sent/north-0305.csv >incoming/north-0305.csv
settle
nightly # exit 1

# Thursday: both are sent again, whole and right. Only what the table lacks is loaded.
cp sent/south-0304.csv sent/north-0305.csv incoming
settle
nightly

# Friday: a file has a new column.
cp sent/north-0307.csv incoming
settle
nightly

# Saturday: nothing arrives.
nightly
tranche files --table orders
tranche sql 'SELECT source, count(*), min(source_line), max(source_line), count(coupon) FROM orders GROUP BY 1 ORDER BY 1'
