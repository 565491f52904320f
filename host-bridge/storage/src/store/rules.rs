//! The rules for quotas and conditional writes. They are pure, and every store applies them inside its transaction.

use std::collections::BTreeMap;

use witcell_core::{Error, ErrorCode, Result, invalid_request};

/// A key with its compact JSON, or with `None` for no value.
pub type KvEntry = (String, Option<String>);

/// Writes that are made together, or not at all.
#[non_exhaustive]
pub struct KvBatch {
    /// What the keys must have for the writes to be made.
    pub expect: Vec<KvEntry>,
    /// `None` deletes a key.
    pub writes: BTreeMap<String, Option<String>>,
    /// To be checked if the writes add bytes.
    pub tenant_quota: Option<TenantQuota>,
    quota: u64,
}

impl KvBatch {
    /// The last write of a key wins. `quota` is for the bytes of all of the space's keys and values.
    pub fn new(expect: Vec<KvEntry>, writes: Vec<KvEntry>, quota: u64) -> Self {
        Self { expect, writes: writes.into_iter().collect(), tenant_quota: None, quota }
    }

    /// Whether each expected key has its value, given a way to read those.
    pub fn holds<E>(&self, mut stored: impl FnMut(&str) -> Result<Option<String>, E>) -> Result<bool, E> {
        for (key, expected) in &self.expect {
            if stored(key)? != *expected {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The space's bytes after the writes, given those before and the size of each stored value. It fails over the quota.
    pub fn total_after(&self, before: i64, stored_size: impl Fn(&str) -> Option<usize>) -> Result<i64> {
        let growth = self.writes.iter().map(|(key, value)| {
            let entry_size = |value: Option<usize>| value.map_or(0, |size| key.len() + size) as i64;
            entry_size(value.as_ref().map(String::len)) - entry_size(stored_size(key))
        });
        let after = before + growth.sum::<i64>();
        check_total(ErrorCode::KvTotalQuotaExceeded, "keys and values", before, after, self.quota).map(|()| after)
    }
}

/// The most bytes that the keys, values, blobs and uploads in all of a tenant's spaces may take.
#[derive(Clone, Copy, Debug)]
pub struct TenantQuota(u64);

impl TenantQuota {
    /// `None` where there is no limit, so that a store need not add anything up.
    pub fn new(bytes: u64) -> Option<Self> {
        (bytes != u64::MAX).then_some(Self(bytes))
    }

    /// Fails if a tenant that has stored `total` bytes may not add `more`.
    pub fn check(self, total: i64, more: i64) -> Result<()> {
        check_total(ErrorCode::StorageQuotaExceeded, "values and blobs of the tenant", total, total + more, self.0)
    }
}

/// Fails if a space that has `count` blobs and uploads may have no more.
pub fn check_blob_count(count: i64, most: u64) -> Result<()> {
    if count as u64 >= most {
        return Err(Error::new(ErrorCode::StorageQuotaExceeded, format!("a plugin has at most {most} blobs")));
    }
    Ok(())
}

/// Fails if the bytes of a space's blobs and uploads may not go from `before` to `after`.
pub fn check_blob_total(before: i64, after: i64, quota: u64) -> Result<()> {
    check_total(ErrorCode::BlobTotalQuotaExceeded, "blobs and open uploads", before, after, quota)
}

/// The error for an upload that was committed or discarded.
pub fn not_open() -> Error {
    invalid_request("the upload is no longer open")
}

/// A write that frees room always passes, so data over a lowered quota can shrink.
fn check_total(code: ErrorCode, what: &str, before: i64, after: i64, quota: u64) -> Result<()> {
    if after as u64 > quota && after > before {
        return Err(Error::new(code, format!("the stored {what} would take {after} bytes, and the limit is {quota}")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_counts_keys_and_values_and_may_always_shrink() {
        let batch = |value: Option<&str>| {
            KvBatch::new(
                Vec::new(),
                vec![("key".into(), Some("lost".into())), ("key".into(), value.map(String::from))],
                10,
            )
        };
        assert_eq!(batch(Some("1234567")).total_after(0, |_| None).unwrap(), 10);
        assert_eq!(
            batch(Some("12345678")).total_after(0, |_| None).unwrap_err().code(),
            ErrorCode::KvTotalQuotaExceeded
        );
        assert_eq!(batch(Some("1")).total_after(50, |_| Some(2)).unwrap(), 49);
        assert_eq!(batch(None).total_after(50, |_| Some(2)).unwrap(), 45);
    }
}
