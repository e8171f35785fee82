description: Stands in for the application that owns the source.
steps:
  - sql:
      - CREATE TABLE regions (id integer PRIMARY KEY, name text NOT NULL)
      - CREATE TABLE customers (id integer PRIMARY KEY, region_id integer NOT NULL REFERENCES regions)
      - CREATE TABLE products (sku text PRIMARY KEY, cents integer NOT NULL, updated_at timestamp NOT NULL)
      - INSERT INTO regions VALUES (1, 'east'), (2, 'north'), (3, 'south')
      - >
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 24)
        INSERT INTO customers SELECT i, 1 + i % 3 FROM n
      - INSERT INTO products VALUES ('TEA-01', 450, '2025-03-01 08:00:00'), ('MUG-10', 900, '2025-03-03 10:00:00')
