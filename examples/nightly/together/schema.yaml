description: The tables that the export goes into.
steps:
  - sql:
      - CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL)
      - CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer NOT NULL REFERENCES customers, cents integer NOT NULL)
      - CREATE TABLE order_lines (order_id integer NOT NULL REFERENCES orders, line integer, sku text, cents integer NOT NULL)
      - CREATE TABLE credits (order_id integer NOT NULL REFERENCES orders, cents integer NOT NULL)
