# Sends 100 million generated rows to Apache Doris. Kill it and run it again: each row arrives once.
#
#   TRANCHE_SECRET_DORIS='doris://user:password@host:8030/db?hosts=BACKENDS' tranche run people.yaml
#
# Create the table first:
#
#   CREATE TABLE people (id BIGINT NOT NULL, name VARCHAR(40) NOT NULL, age TINYINT NOT NULL, time DATETIME NOT NULL)
#   DUPLICATE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS AUTO;
name: people
params:
  doris: {secret: true}
  rows: {type: integer, default: 100000000}
steps:
  - load: fake:${rows}
    to: ${doris}
    table: people
    checkpoint-interval: 10s
