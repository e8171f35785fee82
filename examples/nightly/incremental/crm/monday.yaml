description: Stands in for the application that owns the source. All its customers have one updated_at.
steps:
  - sql:
      - CREATE TABLE plans (code text PRIMARY KEY, cents integer NOT NULL)
      - CREATE TABLE customers (id integer PRIMARY KEY, email text NOT NULL UNIQUE, city text, updated_at timestamp NOT NULL)
      - CREATE INDEX customers_updated_at ON customers (updated_at)
      - CREATE TABLE subscriptions (id integer PRIMARY KEY, customer_id integer NOT NULL REFERENCES customers, plan text NOT NULL REFERENCES plans)
      - INSERT INTO plans VALUES ('basic', 500), ('plus', 900)
      - >
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 80)
        INSERT INTO customers SELECT i, 'customer' || i || '@example.com', 'Oslo', '2025-03-03 12:00:00' FROM n
      - INSERT INTO subscriptions SELECT 100 + id, id, 'basic' FROM customers WHERE id <= 40
