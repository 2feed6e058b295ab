-- Which definitions each test ran. It names them by id, so it outlives generations.
CREATE TABLE test_coverage (
    repo BIGINT PRIMARY KEY,
    -- Of `coverage`, so that a reader can tell whether its copy is current.
    digest BIGINT NOT NULL,
    -- JSON under zstd.
    coverage BYTEA NOT NULL
);
