-- readable from 1
-- What nightly jobs remember from one run to the next.

-- The steps whose --before has committed.
CREATE TABLE meta.tranche_before (
    step_id text PRIMARY KEY,
    digest  text NOT NULL
);

-- What a percentage in --expect-rows is of.
CREATE TABLE meta.tranche_last_run (
    table_name text PRIMARY KEY,
    written    bigint NOT NULL
);
