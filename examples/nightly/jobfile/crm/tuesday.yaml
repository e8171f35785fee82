description: The missing customer is entered, and a price changes.
steps:
  - sql:
      - INSERT INTO customers VALUES (25, 2)
      - UPDATE products SET cents = 500, updated_at = '2025-03-04 16:00:00' WHERE sku = 'TEA-01'
