description: Two changes commit after Tuesday's copy, stamped before its cursor and right on it. Then the day's own follow.
steps:
  - sql:
      - UPDATE customers SET city = 'Tromsø', updated_at = '2025-03-04 23:55:00' WHERE id = 7
      - UPDATE customers SET city = 'Bodø', updated_at = '2025-03-04 23:58:00' WHERE id = 9
      - UPDATE customers SET city = 'Molde', updated_at = '2025-03-05 15:00:00' WHERE id IN (2, 11, 13)
