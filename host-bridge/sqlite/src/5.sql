-- The packages of the earlier versions that an installation keeps.
CREATE TABLE versions (
    tenant TEXT NOT NULL,
    id     TEXT NOT NULL,
    digest TEXT NOT NULL REFERENCES packages,
    PRIMARY KEY (tenant, id, digest)
) STRICT;
CREATE INDEX versions_by_digest ON versions (digest);
