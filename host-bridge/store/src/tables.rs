//! A store's contents as plain rows, in the form in which they move between stores.

use serde_json::Value;
use witcell_core::{Error, invalid_request};

/// A table that both databases have under these names. A backup has its rows as arrays in this order.
pub struct Table {
    /// Its name.
    pub name: &'static str,
    /// With `, ` between.
    pub columns: &'static str,
    /// The rest of the query that reads it.
    rest: &'static str,
}

/// Each refers only to those before it. Open uploads and the trash stay behind.
pub const TABLES: &[Table] = &[
    PACKAGES,
    INSTALLATIONS,
    VERSIONS,
    SPACES,
    KV,
    BLOBS,
    Table { name: "tenants", columns: "tenant, revision, calls", rest: "" },
    Table { name: "settings", columns: "tenant, name, value", rest: "WHERE tenant <> ''" },
    Table { name: "records", columns: "tenant, kind, id, record", rest: "ORDER BY rowid" },
    PASSAGES,
    Table {
        name: "activity",
        columns: "tenant, id, owner, class, position, time, plugin, session, run, source, operation, risk, outcome, \
                  details, duration_us",
        rest: "",
    },
    Table { name: "accounts", columns: "tenant, plan, enabled", rest: "" },
    Table { name: "tokens", columns: "id, hash, tenant, role, name, created, expires", rest: "" },
    Table { name: "usage", columns: "tenant, plugin, day, calls, failed, fuel, start_fuel, wall_us", rest: "" },
    Table {
        name: "calls",
        columns: "tenant, owner, plugin, failed, time, expires, request_id, size, entry, recording",
        rest: "ORDER BY id",
    },
];
/// One of [`TABLES`].
pub const PACKAGES: Table = Table { name: "packages", columns: "digest", rest: "" };
/// One of [`TABLES`].
pub const INSTALLATIONS: Table =
    Table { name: "installations", columns: "tenant, id, revision, record, digest", rest: "" };
/// One of [`TABLES`].
pub const VERSIONS: Table = Table { name: "versions", columns: "tenant, id, digest", rest: "" };
/// One of [`TABLES`].
pub const SPACES: Table = Table { name: "spaces", columns: "id, tenant, owner, kv_bytes", rest: "" };
/// One of [`TABLES`].
pub const KV: Table = Table { name: "kv", columns: "space, key, value", rest: "" };
/// One of [`TABLES`].
pub const BLOBS: Table = Table {
    name: "blobs",
    columns: "id, space, size, media_type, filename",
    rest: "WHERE lease IS NULL ORDER BY position",
};
/// One of [`TABLES`].
pub const PASSAGES: Table =
    Table { name: "passages", columns: "tenant, base, file, position, text, terms", rest: "ORDER BY id" };

/// A row's values.
pub type Cells = Vec<Value>;

/// A step of filling a store.
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum Load {
    Package {
        digest: String,
        bytes: Vec<u8>,
    },
    Rows(&'static Table, Vec<Cells>),
    /// Without it, nothing is kept.
    End,
}

impl Table {
    /// The query for all of its rows.
    pub fn select(&self) -> String {
        format!("SELECT {} FROM {} {}", self.columns, self.name, self.rest)
    }

    /// A query with a row if the store has any data.
    pub fn any() -> String {
        let each = TABLES.iter().map(|table| format!("EXISTS ({})", table.select()));
        format!("SELECT 1 WHERE {}", Vec::from_iter(each).join(" OR "))
    }
}

/// The error of one side of a transfer whose other side has gone.
pub fn broken_off() -> Error {
    invalid_request("the transfer was broken off")
}
