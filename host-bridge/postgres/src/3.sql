-- The packages of the earlier versions that an installation keeps.
CREATE TABLE versions (tenant text, id text COLLATE "C", digest text REFERENCES packages, PRIMARY KEY (tenant, id, digest));
CREATE INDEX ON versions (digest)
