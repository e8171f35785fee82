-- The step that last emptied each table. An unfinished step whose rows went
-- with it must not go on as if they were there.
CREATE TABLE meta.tranche_truncation (
    table_name text PRIMARY KEY,
    step_id    text NOT NULL
);
