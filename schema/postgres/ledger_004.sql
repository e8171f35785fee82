-- readable from 1
-- Partitions, which workers read for themselves.

-- How many of a chunk's positions hold no record.
ALTER TABLE meta.tranche_chunk ADD COLUMN vacant bigint NOT NULL DEFAULT 0;

-- Each later part of a partition looks for the one before it.
CREATE INDEX tranche_chunk_position ON meta.tranche_chunk (step_id, position);
