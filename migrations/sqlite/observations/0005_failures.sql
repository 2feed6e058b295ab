-- Which requests failed, how, and with what exception.

-- Sixteen bytes each, as in `trace_ids`.
ALTER TABLE observed_days ADD COLUMN failed_trace_ids BLOB NOT NULL DEFAULT x'';

-- Kept as long as `observed_intervals`.
CREATE TABLE observed_failures (
    five_minutes BIGINT NOT NULL,
    operation BIGINT NOT NULL,
    environment TEXT NOT NULL,
    release_id BIGINT NOT NULL,
    outcome BIGINT NOT NULL,
    -- An id in `observed_exceptions`, or zero.
    exception BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    PRIMARY KEY (five_minutes, operation, environment, release_id, outcome, exception)
) WITHOUT ROWID;

CREATE TABLE observed_exceptions (
    operation BIGINT NOT NULL,
    release_id BIGINT NOT NULL,
    -- A hash of `exception`.
    id BIGINT NOT NULL,
    -- Its type and frames, as JSON. It has no message.
    exception TEXT NOT NULL,
    -- When it was last seen.
    five_minutes BIGINT NOT NULL,
    PRIMARY KEY (operation, release_id, id)
);
CREATE INDEX observed_exceptions_by_time ON observed_exceptions (five_minutes);
