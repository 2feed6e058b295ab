-- The last two days of `observed_days` again, by five minutes and by release.

CREATE TABLE observed_intervals (
    -- Since 1970.
    five_minutes BIGINT NOT NULL,
    source BIGINT NOT NULL,
    target BIGINT NOT NULL,
    relation BIGINT NOT NULL,
    via BIGINT NOT NULL,
    environment TEXT NOT NULL,
    -- For requests, a hash of the service and version that they ran on or relied on. Otherwise zero.
    release_id BIGINT NOT NULL,
    -- Keeps apart the calls that were sampled at different rates.
    stratum BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    unanswered BIGINT NOT NULL,
    errors BIGINT NOT NULL,
    -- In thousandths.
    estimated BIGINT NOT NULL,
    synthetic BIGINT NOT NULL,
    calling_requests BIGINT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    -- Pairs of bucket and count, in postcard.
    latency BYTEA NOT NULL,
    PRIMARY KEY (five_minutes, source, target, relation, via, environment, release_id, stratum)
);
CREATE INDEX observed_intervals_by_release ON observed_intervals (release_id) WHERE release_id > 0;

-- One row. Every interval from `kept_from` on is complete, and none before it is kept.
CREATE TABLE observed_intervals_extent (
    kept_from BIGINT NOT NULL,
    kept_rows BIGINT NOT NULL
);
-- What was counted until now was counted only by day. Replicas of the last release go on so until they
-- are replaced, and are given a quarter of an hour for that.
INSERT INTO observed_intervals_extent (kept_from, kept_rows)
SELECT coalesce(max(last_seen) / 300 + 4, 0), 0 FROM observed_days;
