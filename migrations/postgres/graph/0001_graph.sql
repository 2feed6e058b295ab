-- The code graph.
--
-- A versioned row belongs to its repository's generations from `born` up to, not including, `died`.
-- A vertex is a repository's number times 2^32 plus a node's number, or a negative hash of a key.

CREATE TABLE repos (
    number BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    root TEXT,
    -- The published generation.
    generation BIGINT NOT NULL,
    next_node BIGINT NOT NULL,
    -- A digest of the tree's names, sizes and times, when those can be trusted.
    stamp BYTEA
);

CREATE TABLE generations (
    repo BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    commit_id TEXT,
    indexed_at BIGINT NOT NULL,
    -- A digest of everything that the graph was built from.
    inputs BYTEA NOT NULL,
    -- Both are JSON under zstd.
    summary BYTEA NOT NULL,
    surface BYTEA NOT NULL,
    PRIMARY KEY (repo, generation)
);

CREATE TABLE nodes (
    vertex BIGINT NOT NULL,
    born BIGINT NOT NULL,
    died BIGINT,
    -- Of this row, and of the edges, mentions and gaps that the node owns.
    digest BIGINT NOT NULL,
    owned_digest BIGINT NOT NULL,
    id TEXT NOT NULL,
    kind BIGINT NOT NULL,
    name TEXT NOT NULL,
    file TEXT COLLATE "C",
    line BIGINT NOT NULL,
    first_line BIGINT NOT NULL,
    signature_line BIGINT NOT NULL,
    last_line BIGINT NOT NULL,
    owner BIGINT,
    unit TEXT,
    flags BIGINT NOT NULL,
    PRIMARY KEY (vertex, born)
);
CREATE INDEX nodes_by_name ON nodes (name);
CREATE INDEX nodes_by_file ON nodes (file);
CREATE INDEX dead_nodes ON nodes (died) WHERE died IS NOT NULL;

-- Stored in the direction that a change travels, so that each step of the walk is one range.
CREATE TABLE edges (
    cause BIGINT NOT NULL,
    effect BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    provenance BIGINT NOT NULL,
    born BIGINT NOT NULL,
    died BIGINT,
    gate BIGINT NOT NULL,
    yields BIGINT NOT NULL,
    flags BIGINT NOT NULL,
    evidence BYTEA NOT NULL,
    PRIMARY KEY (cause, effect, kind, provenance, born)
);
CREATE INDEX edges_by_effect ON edges (effect);
CREATE INDEX dead_edges ON edges (died) WHERE died IS NOT NULL;

-- References that made no edge, counted by name and file.
CREATE TABLE mentions (
    vertex BIGINT NOT NULL,
    name TEXT NOT NULL,
    born BIGINT NOT NULL,
    died BIGINT,
    calls BIGINT NOT NULL,
    other_uses BIGINT NOT NULL,
    line BIGINT NOT NULL,
    PRIMARY KEY (vertex, name, born)
);
CREATE INDEX mentions_by_name ON mentions (name);
CREATE INDEX dead_mentions ON mentions (died) WHERE died IS NOT NULL;

-- What could not be read, or made sense of, in a file.
CREATE TABLE gaps (
    vertex BIGINT NOT NULL,
    born BIGINT NOT NULL,
    died BIGINT,
    line BIGINT NOT NULL,
    reason TEXT NOT NULL,
    is_unread BIGINT NOT NULL
);
CREATE INDEX gaps_by_file ON gaps (vertex);

-- A cache: a row that is missing or cannot be decoded is made again from its file.
CREATE TABLE facts (
    repo BIGINT NOT NULL,
    path TEXT NOT NULL,
    size BIGINT NOT NULL,
    -- In nanoseconds; null when it was too recent to trust.
    modified BIGINT,
    digest BYTEA NOT NULL,
    extractor TEXT NOT NULL,
    facts BYTEA NOT NULL,
    PRIMARY KEY (repo, path)
);

-- What language servers and SCIP indexes said about a file.
CREATE TABLE answers (
    repo BIGINT NOT NULL,
    path TEXT NOT NULL,
    producer TEXT NOT NULL,
    answers BYTEA NOT NULL,
    PRIMARY KEY (repo, path, producer)
);
