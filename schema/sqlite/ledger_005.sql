-- readable from 1
-- What a writer has sent to a server that is not the target database.

-- The parts that it has yet to send are in tranche_part. The row outlasts a start over.
CREATE TABLE meta.tranche_outbox (
    step_id text PRIMARY KEY,
    state   text NOT NULL
);
