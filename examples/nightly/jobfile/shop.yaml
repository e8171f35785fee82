name: shop
params:
  day: {type: date}
  crm: {secret: true}
  hook: {secret: true, required: false}
notify: ${hook}
steps:
  - load: incoming/orders-*.csv
    table: orders
    new-files: true
    archive: done
  - name: takings
    sql:
      - CREATE TABLE IF NOT EXISTS takings (day date, cents bigint)
      - INSERT INTO takings SELECT day, sum(cents) FROM orders WHERE day = :day GROUP BY day
  - atomic:
      - {copy: customers}
      - {copy: regions}
    from: ${crm}
    mode: truncate
    with-keys: true
    check: [SELECT id FROM orders WHERE customer_id NOT IN (SELECT id FROM customers)]
  - parallel:
      - {copy: products, from: "${crm}", mode: upsert, key: sku, since-column: updated_at, overlap: 5m}
      - name: report
        export: regions-${day}.csv
        query: >
          SELECT r.name, sum(o.cents) AS cents FROM orders o
          JOIN customers c ON c.id = o.customer_id JOIN regions r ON r.id = c.region_id
          WHERE o.day = :day GROUP BY 1 ORDER BY 1
