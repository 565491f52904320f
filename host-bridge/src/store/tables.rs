//! A store's contents as plain rows, in the form in which they move between stores.

use serde_json::Value;

/// Both databases have it under these names, and a backup has it as arrays in this order.
pub(crate) struct Table {
    pub name: &'static str,
    /// With `, ` between.
    pub columns: &'static str,
    /// The rest of the query that reads it.
    rest: &'static str,
}

/// Each refers only to those before it. Open uploads and the trash stay behind.
pub(crate) const TABLES: &[Table] = &[
    PACKAGES,
    INSTALLATIONS,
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
];
pub(crate) const PACKAGES: Table = Table { name: "packages", columns: "digest", rest: "" };
pub(crate) const INSTALLATIONS: Table =
    Table { name: "installations", columns: "tenant, id, revision, record, digest", rest: "" };
pub(crate) const SPACES: Table = Table { name: "spaces", columns: "id, tenant, owner, kv_bytes", rest: "" };
pub(crate) const KV: Table = Table { name: "kv", columns: "space, key, value", rest: "" };
pub(crate) const BLOBS: Table = Table {
    name: "blobs",
    columns: "id, space, size, media_type, filename",
    rest: "WHERE lease IS NULL ORDER BY position",
};
pub(crate) const PASSAGES: Table =
    Table { name: "passages", columns: "tenant, base, file, position, text, terms", rest: "ORDER BY id" };

pub(crate) type Cells = Vec<Value>;

/// A step of filling a store.
pub(crate) enum Load {
    Package {
        digest: String,
        bytes: Vec<u8>,
    },
    Rows(&'static Table, Vec<Cells>),
    /// Without it, nothing is kept.
    End,
}

impl Table {
    pub fn select(&self) -> String {
        format!("SELECT {} FROM {} {}", self.columns, self.name, self.rest)
    }

    /// A query with a row if the store has any data.
    pub fn any() -> String {
        let each = TABLES.iter().map(|table| format!("EXISTS ({})", table.select()));
        format!("SELECT 1 WHERE {}", Vec::from_iter(each).join(" OR "))
    }
}

pub(crate) fn not_empty() -> crate::Error {
    crate::invalid_request("the store has data already, and an import needs an empty one; nothing was changed")
}

pub(crate) fn broken_off() -> crate::Error {
    crate::invalid_request("the transfer was broken off")
}
