description: Someone deletes half of the subscriptions.
steps:
  - sql: DELETE FROM subscriptions WHERE id % 2 = 0
