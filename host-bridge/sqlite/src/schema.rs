//! The database's format, and opening a connection to it.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};
use witcell_core::Result;
use witcell_store::newer_format;

use crate::index::rebuild_indexes;
use crate::query::Abort;

enum Step {
    Sql(&'static str),
    Code(fn(&Connection) -> Result<(), Abort>),
}

/// The oldest format that can be read without migrating it. Later ones have other search indexes, and more tables.
const READABLE: u32 = 3;

/// Step `n` takes the format from version `n` to `n + 1`, which `user_version` records.
/// Released steps never change.
const MIGRATIONS: &[Step] = &[
    Step::Sql(
        "
    CREATE TABLE spaces (
        id       INTEGER PRIMARY KEY,
        tenant   TEXT NOT NULL,
        owner    TEXT NOT NULL,
        kv_bytes INTEGER NOT NULL DEFAULT 0,
        UNIQUE (tenant, owner)
    ) STRICT;
    CREATE TABLE kv (
        space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
        key   TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (space, key)
    ) STRICT;
",
    ),
    Step::Sql(
        "
    CREATE TABLE blobs (
        position   INTEGER PRIMARY KEY,
        id         TEXT NOT NULL UNIQUE,
        space      INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
        size       INTEGER NOT NULL,
        media_type TEXT NOT NULL,
        filename   TEXT,
        lease      TEXT
    ) STRICT;
    CREATE INDEX blobs_by_space ON blobs (space, size);
    CREATE INDEX uploads ON blobs (lease) WHERE lease NOT NULL;
    CREATE TABLE trash (id TEXT PRIMARY KEY) STRICT;
    CREATE TRIGGER to_trash AFTER DELETE ON blobs BEGIN INSERT INTO trash VALUES (old.id); END;

    CREATE TABLE packages (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
    -- A purged row stays, without its record, so that other processes see the change.
    CREATE TABLE installations (
        tenant   TEXT NOT NULL,
        id       TEXT NOT NULL,
        revision INTEGER NOT NULL UNIQUE,
        record   TEXT,
        digest   TEXT REFERENCES packages,
        PRIMARY KEY (tenant, id)
    ) STRICT;
    CREATE INDEX installations_by_digest ON installations (digest);
",
    ),
    Step::Sql(
        "
    CREATE TABLE tenants (
        tenant   TEXT PRIMARY KEY,
        revision INTEGER NOT NULL DEFAULT 0,
        calls    INTEGER NOT NULL DEFAULT 0
    ) STRICT;
    CREATE TABLE settings (tenant TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (tenant, name)) STRICT;
    CREATE TABLE records (tenant TEXT, kind TEXT, id TEXT, record TEXT NOT NULL, PRIMARY KEY (tenant, kind, id)) STRICT;
    -- A tenant's first passage brings a table `search_HASH`, whose rowids are these ids.
    CREATE TABLE passages (
        id       INTEGER PRIMARY KEY,
        tenant   TEXT NOT NULL,
        base     TEXT NOT NULL,
        file     TEXT NOT NULL,
        position INTEGER NOT NULL,
        text     TEXT NOT NULL,
        terms    TEXT NOT NULL
    ) STRICT;
    CREATE INDEX passages_by_file ON passages (tenant, file);

    -- Ids count within a tenant, since plugins see them.
    CREATE TABLE activity (
        tenant      TEXT NOT NULL,
        id          INTEGER NOT NULL,
        owner       TEXT NOT NULL,
        class       TEXT NOT NULL,
        position    INTEGER NOT NULL,
        time        INTEGER NOT NULL,
        plugin      TEXT NOT NULL,
        session     TEXT NOT NULL,
        run         TEXT,
        source      TEXT NOT NULL,
        operation   TEXT NOT NULL,
        risk        TEXT,
        outcome     TEXT NOT NULL,
        details     TEXT NOT NULL,
        duration_us INTEGER NOT NULL,
        PRIMARY KEY (tenant, id),
        UNIQUE (tenant, owner, class, position)
    ) STRICT, WITHOUT ROWID;
",
    ),
    Step::Code(rebuild_indexes),
    Step::Sql(include_str!("5.sql")),
];

/// How long to wait for another process's transaction.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn connect(file: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open(file)?;
    db.busy_timeout(TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(64);
    // FULL syncs the log at every commit, which is what makes an acknowledged write durable.
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")?;
    // It then needs no file outside the home folder, and one large write does not leave a large log.
    db.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216")?;
    Ok(db)
}

/// Brings the file up to the current format.
pub(crate) fn migrate(db: &mut Connection) -> Result<(), Abort> {
    let pending = pending(db)?;
    use_wal(db)?;
    if !pending.is_empty() {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Again under the lock: another process may have just done it.
        for step in self::pending(&transaction)? {
            match step {
                Step::Sql(statements) => transaction.execute_batch(statements)?,
                Step::Code(run) => run(&transaction)?,
            }
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}

pub(crate) fn is_readable(db: &Connection) -> bool {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
        .is_ok_and(|version: u32| (READABLE..=MIGRATIONS.len() as u32).contains(&version))
}

fn pending(db: &Connection) -> Result<&'static [Step], Abort> {
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    MIGRATIONS.get(version as usize..).ok_or_else(|| newer_format(version as usize, MIGRATIONS.len()).into())
}

/// SQLite skips its busy handler when two connections switch a new file at once.
fn use_wal(db: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(cause)
                if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy)
                    && started.elapsed() < TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            done => return done,
        }
    }
}

/// A file that cannot be written is not migrated, and lacks the newer tables.
pub(crate) fn has_table(db: &Connection, name: &str) -> Result<bool, Abort> {
    Ok(db.prepare_cached("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?")?.exists([name])?)
}
