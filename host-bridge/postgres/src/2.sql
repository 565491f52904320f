-- Witcell makes the stems itself, as it does for SQLite. `stem_passages` in schema.rs does the rest of this step.
ALTER TABLE passages DROP COLUMN stems, ADD COLUMN stemmed text;
DROP FUNCTION stems
