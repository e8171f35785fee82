description: One statement gives 40 customers the same updated_at. Three subscriptions end, five change and one begins.
steps:
  - sql:
      - UPDATE customers SET city = 'Bergen', updated_at = '2025-03-04 23:58:00' WHERE id % 2 = 0
      - INSERT INTO customers VALUES (81, 'customer81@example.com', NULL, '2025-03-04 09:30:00')
      - DELETE FROM subscriptions WHERE id IN (103, 117, 140)
      - UPDATE subscriptions SET plan = 'plus' WHERE id BETWEEN 120 AND 124
      - INSERT INTO subscriptions VALUES (181, 81, 'plus')
