-- The packages of the earlier versions that an installation keeps.
CREATE TABLE versions (
    tenant TEXT NOT NULL,
    id     TEXT NOT NULL,
    digest TEXT NOT NULL REFERENCES packages,
    PRIMARY KEY (tenant, id, digest)
) STRICT;
CREATE INDEX versions_by_digest ON versions (digest);

CREATE TABLE accounts (tenant TEXT PRIMARY KEY, plan TEXT, enabled INTEGER NOT NULL) STRICT;
-- One without a tenant may act for any. Times are in microseconds since 1970.
CREATE TABLE tokens (
    id      TEXT PRIMARY KEY,
    hash    TEXT NOT NULL UNIQUE,
    tenant  TEXT,
    role    TEXT NOT NULL,
    name    TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER
) STRICT;

CREATE TABLE usage (
    tenant     TEXT NOT NULL,
    plugin     TEXT NOT NULL,
    day        TEXT NOT NULL,
    calls      INTEGER NOT NULL,
    failed     INTEGER NOT NULL,
    fuel       INTEGER NOT NULL,
    start_fuel INTEGER NOT NULL,
    wall_us    INTEGER NOT NULL,
    PRIMARY KEY (tenant, day, plugin)
) STRICT;
CREATE TABLE calls (
    id         INTEGER PRIMARY KEY,
    tenant     TEXT NOT NULL,
    owner      TEXT NOT NULL,
    plugin     TEXT NOT NULL,
    failed     INTEGER NOT NULL,
    time       INTEGER NOT NULL,
    expires    INTEGER NOT NULL,
    request_id TEXT NOT NULL,
    size       INTEGER NOT NULL,
    entry      TEXT NOT NULL,
    recording  TEXT
) STRICT;
CREATE INDEX calls_by_log ON calls (tenant, owner, failed, id, size);
CREATE INDEX calls_by_time ON calls (tenant, time);
CREATE INDEX calls_by_request ON calls (tenant, request_id);
CREATE INDEX calls_by_expiry ON calls (expires);
-- The last batch of usage that each host has written, so that none is counted twice.
CREATE TABLE writers (id TEXT PRIMARY KEY, batch INTEGER NOT NULL, time INTEGER NOT NULL) STRICT;

-- The latest run of each schedule.
CREATE TABLE runs (
    tenant     TEXT NOT NULL,
    plugin     TEXT NOT NULL,
    name       TEXT NOT NULL,
    due        INTEGER NOT NULL,
    held_until INTEGER NOT NULL,
    PRIMARY KEY (tenant, plugin, name)
) STRICT;
