-- One text serves SQLite and PostgreSQL. Times are milliseconds since 1970, by the database's clock.
-- A released migration never changes: add another.

-- +goose Up
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,            -- sorts by the time of creation
    state INTEGER NOT NULL,         -- a JobState
    device TEXT NOT NULL,           -- the name of its queue
    ticket BIGINT NOT NULL,         -- the River job that may run it, and no other
    worker TEXT NOT NULL,           -- the process that last claimed it
    lease_end BIGINT NOT NULL,
    crashes INTEGER NOT NULL,       -- since checkpoint_step last rose
    checkpoint_step INTEGER NOT NULL,
    updated BIGINT NOT NULL,
    status BYTEA NOT NULL           -- a Job without its spec
);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_ticket ON jobs (ticket);

-- Apart from jobs, whose rows are rewritten at each event.
CREATE TABLE requests (
    job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    request_id TEXT UNIQUE,
    request BYTEA NOT NULL          -- a CreateJobRequest
);

CREATE TABLE events (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    sequence BIGINT NOT NULL,
    event BYTEA NOT NULL,           -- an Event
    PRIMARY KEY (job, sequence)
);

CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    size BIGINT NOT NULL,
    sha256 TEXT NOT NULL
);

CREATE TABLE workers (
    process TEXT NOT NULL,
    device TEXT NOT NULL,
    lease_end BIGINT NOT NULL,
    PRIMARY KEY (process, device)
);

-- Names a file in the bucket that goes with this database.
CREATE TABLE bucket (marker TEXT NOT NULL);
