CREATE TABLE account (id bigint PRIMARY KEY, balance_cents bigint NOT NULL);
CREATE TABLE rate (valid_from date PRIMARY KEY, basis_points bigint NOT NULL);
CREATE TABLE posting (account_id bigint NOT NULL, day date NOT NULL, cents bigint NOT NULL);

INSERT INTO account VALUES (1, 1000000), (2, 36500000), (3, 0), (4, -50000), (5, 100), (6, 1050000);
INSERT INTO rate VALUES ('2025-01-01', 100), ('2026-01-01', 365), ('2027-01-01', 500);
