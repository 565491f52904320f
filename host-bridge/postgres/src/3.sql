-- The packages of the earlier versions that an installation keeps.
CREATE TABLE versions (tenant text, id text COLLATE "C", digest text REFERENCES packages, PRIMARY KEY (tenant, id, digest));
CREATE INDEX ON versions (digest);

CREATE TABLE accounts (tenant text PRIMARY KEY, plan text, enabled bigint NOT NULL);
-- One without a tenant may act for any. Times are in microseconds since 1970.
CREATE TABLE tokens (
    id      text PRIMARY KEY,
    hash    text NOT NULL UNIQUE,
    tenant  text,
    role    text NOT NULL,
    name    text NOT NULL,
    created bigint NOT NULL,
    expires bigint
);

CREATE TABLE usage (
    tenant     text NOT NULL,
    plugin     text NOT NULL,
    day        text COLLATE "C" NOT NULL,
    calls      bigint NOT NULL,
    failed     bigint NOT NULL,
    fuel       bigint NOT NULL,
    start_fuel bigint NOT NULL,
    wall_us    bigint NOT NULL,
    PRIMARY KEY (tenant, day, plugin)
);
CREATE TABLE calls (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant     text NOT NULL,
    owner      text NOT NULL,
    plugin     text NOT NULL,
    failed     bigint NOT NULL,
    time       bigint NOT NULL,
    expires    bigint NOT NULL,
    request_id text NOT NULL,
    size       bigint NOT NULL,
    entry      text NOT NULL,
    recording  text
);
CREATE INDEX calls_by_log ON calls (tenant, owner, failed, id, size);
CREATE INDEX calls_by_time ON calls (tenant, time);
CREATE INDEX calls_by_request ON calls (tenant, request_id);
CREATE INDEX calls_by_expiry ON calls (expires);
-- The last batch of usage that each host has written, so that none is counted twice.
CREATE TABLE writers (id text PRIMARY KEY, batch bigint NOT NULL, time bigint NOT NULL);

-- The latest run of each schedule.
CREATE TABLE runs (
    tenant     text NOT NULL,
    plugin     text NOT NULL,
    name       text NOT NULL,
    due        bigint NOT NULL,
    held_until bigint NOT NULL,
    PRIMARY KEY (tenant, plugin, name)
)
