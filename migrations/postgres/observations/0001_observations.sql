-- What traces have shown. Times are seconds since 1970 unless a comment says otherwise.

-- The count of shards never changes, since a trace's hash picks its shard.
CREATE TABLE span_shards (
    shard BIGINT PRIMARY KEY,
    -- Entries up to here are in the daily counts,
    folded BIGINT NOT NULL DEFAULT 0,
    -- up to here with their provisional counts too,
    settled BIGINT NOT NULL DEFAULT 0,
    -- and up to here are deleted.
    trimmed BIGINT NOT NULL DEFAULT 0,
    -- The records in entries that are folded and not yet deleted.
    kept_spans BIGINT NOT NULL DEFAULT 0
);
INSERT INTO span_shards (shard) SELECT generate_series(0, 7);

-- A shard's positions count up from one, with no gaps.
CREATE TABLE span_log (
    shard BIGINT NOT NULL,
    position BIGINT NOT NULL,
    -- In milliseconds.
    arrived BIGINT NOT NULL,
    spans BIGINT NOT NULL,
    entry BYTEA NOT NULL,
    PRIMARY KEY (shard, position)
);
-- Entries are mostly random ids, which are not worth trying to compress.
ALTER TABLE span_log ALTER COLUMN entry SET STORAGE EXTERNAL;

CREATE TABLE observed_parties (
    id BIGINT PRIMARY KEY,
    -- JSON.
    party TEXT NOT NULL,
    declared_route BIGINT NOT NULL,
    -- The group whose cap this party counts against.
    quota TEXT NOT NULL
);
CREATE INDEX observed_parties_by_quota ON observed_parties (quota);

CREATE TABLE observed_days (
    -- Days since 1970, in UTC.
    day BIGINT NOT NULL,
    source BIGINT NOT NULL,
    target BIGINT NOT NULL,
    relation BIGINT NOT NULL,
    -- A flow's topic, and otherwise zero.
    via BIGINT NOT NULL,
    environment TEXT NOT NULL,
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
    -- Sixteen bytes each.
    trace_ids BYTEA NOT NULL,
    PRIMARY KEY (day, source, target, relation, via, environment)
);

CREATE TABLE observed_code (
    party BIGINT NOT NULL,
    -- JSON.
    hint TEXT NOT NULL,
    last_seen BIGINT NOT NULL,
    PRIMARY KEY (party, hint)
);

-- What spans do not name is empty.
CREATE TABLE observed_deployments (
    service TEXT NOT NULL,
    namespace TEXT NOT NULL,
    environment TEXT NOT NULL,
    version TEXT NOT NULL,
    revision TEXT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    PRIMARY KEY (service, namespace, environment, version, revision)
);

-- A file is known by a digest of its spans' ids.
CREATE TABLE imported_files (
    digest BIGINT PRIMARY KEY,
    newest_span BIGINT NOT NULL
);

CREATE TABLE ingest_counters (
    name TEXT PRIMARY KEY,
    total BIGINT NOT NULL
);

-- One row. Every writer of counts updates it first, which also puts writers in order.
CREATE TABLE observations_version (
    version BIGINT NOT NULL
);
INSERT INTO observations_version (version) VALUES (0);
