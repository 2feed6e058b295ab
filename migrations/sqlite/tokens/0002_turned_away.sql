-- The browser sessions that were signed out of, until they would have expired anyway.
CREATE TABLE ended_sessions (
    id TEXT PRIMARY KEY,
    -- Seconds since 1970.
    expires_at BIGINT NOT NULL
);

-- The exports that were refused for good. Both keys come from closed sets, so the rows are few.
CREATE TABLE refused_exports (
    receiver TEXT NOT NULL,
    cause TEXT NOT NULL,
    total BIGINT NOT NULL,
    -- The rest is of the latest one. The time is in seconds since 1970.
    last_seen BIGINT NOT NULL,
    message TEXT NOT NULL,
    sender TEXT,
    PRIMARY KEY (receiver, cause)
);
