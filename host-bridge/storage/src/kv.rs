//! JSON values by key.

use std::sync::Arc;

use witcell_core::wire::{INDENTATION_ALLOWANCE, parse_json};
use witcell_core::{Context, Error, ErrorCode, JsonText, PluginState, Result, invalid_request};

use crate::storage::StorageQuotas;
use crate::storage::{HostExt, STORAGE_KV};
use crate::store::{KvBatch, KvEntry, TenantQuota};

/// Keys in one listing, and entries in each half of a batch.
pub(crate) const MAX_ENTRIES: usize = 1000;

pub(crate) struct Kv(Arc<PluginState>);

impl Kv {
    pub fn open(ctx: &Context) -> Result<Self> {
        ctx.require(STORAGE_KV)?;
        Ok(Self(ctx.plugin.clone()))
    }

    /// Returns the value's JSON text.
    pub async fn get(&self, key: String) -> Result<Option<String>> {
        self.0.host().storage().kv.kv_get(&self.0.space, self.key(key)?).await
    }

    pub async fn set(&self, key: String, json: String) -> Result<()> {
        self.batch(Vec::new(), vec![(key, Some(json))]).await.map(drop)
    }

    pub async fn delete(&self, key: String) -> Result<()> {
        self.batch(Vec::new(), vec![(key, None)]).await.map(drop)
    }

    pub async fn keys(&self, prefix: String, after: Option<String>, limit: u32) -> Result<Vec<String>> {
        let (prefix, after) = self.range(prefix, after, limit)?;
        self.0.host().storage().kv.kv_keys(&self.0.space, prefix, after, limit).await
    }

    /// The same keys, each with its value's JSON text.
    pub async fn scan(&self, prefix: String, after: Option<String>, limit: u32) -> Result<Vec<(String, String)>> {
        let (prefix, after) = self.range(prefix, after, limit)?;
        self.0.host().storage().kv.kv_scan(&self.0.space, prefix, after, limit).await
    }

    fn range(&self, prefix: String, after: Option<String>, limit: u32) -> Result<(String, String)> {
        if limit as usize > MAX_ENTRIES {
            return Err(invalid_request(format!("one listing has at most {MAX_ENTRIES} keys")));
        }
        let bound = |key: String| if key.is_empty() { Ok(key) } else { self.key(key) };
        Ok((bound(prefix)?, bound(after.unwrap_or_default())?))
    }

    /// Makes all the writes if every key in `expect` has that value, and returns whether it did.
    pub async fn batch(&self, expect: Vec<KvEntry>, writes: Vec<KvEntry>) -> Result<bool> {
        let quotas = StorageQuotas::of(&self.0.tenant);
        let mut batch = KvBatch::new(self.entries(expect)?, self.entries(writes)?, quotas.kv_total);
        batch.tenant_quota = TenantQuota::new(quotas.storage_total);
        self.0.host().storage().kv.kv_write(&self.0.space, batch).await
    }

    /// Refuses a value, or a batch so far, of which no encoding could be stored.
    pub fn check_sizes(&self, value: usize, batch: usize) -> Result<()> {
        let quotas = StorageQuotas::of(&self.0.tenant);
        if value as u64 > quotas.kv_value {
            return Err(value_too_large(value, quotas.kv_value));
        }
        if batch as u64 > quotas.kv_total { Err(batch_too_large(quotas.kv_total)) } else { Ok(()) }
    }

    fn entries(&self, entries: Vec<KvEntry>) -> Result<Vec<KvEntry>> {
        if entries.len() > MAX_ENTRIES {
            return Err(invalid_request(format!("a batch has at most {MAX_ENTRIES} writes and as many conditions")));
        }
        let (limit, mut size) = (StorageQuotas::of(&self.0.tenant).kv_total, 0);
        let check = |(key, json): KvEntry| {
            // What came before could never be stored, so the rest is not worth parsing.
            if size > limit.saturating_mul(INDENTATION_ALLOWANCE) {
                return Err(batch_too_large(limit));
            }
            size += json.as_ref().map_or(0, String::len) as u64;
            Ok((self.key(key)?, json.map(|json| self.value(&json)).transpose()?))
        };
        entries.into_iter().map(check).collect()
    }

    fn key(&self, key: String) -> Result<String> {
        let limit = StorageQuotas::of(&self.0.tenant).kv_key;
        match key.len() as u64 {
            0 => Err(invalid_request("a key cannot be empty")),
            size if size > limit => Err(Error::new(
                ErrorCode::StorageQuotaExceeded,
                format!("the key has {size} bytes, and the limit is {limit}"),
            )),
            _ => Ok(key),
        }
    }

    fn value(&self, json: &str) -> Result<String> {
        let limit = StorageQuotas::of(&self.0.tenant).kv_value;
        let too_large = |size| value_too_large(size, limit);
        if json.len() as u64 > limit.saturating_mul(INDENTATION_ALLOWANCE) {
            return Err(too_large(json.len()));
        }
        let compact: String = parse_json(json)?.into();
        if compact.len() as u64 > limit { Err(too_large(compact.len())) } else { Ok(compact) }
    }
}

fn value_too_large(size: usize, limit: u64) -> Error {
    Error::new(ErrorCode::KvItemTooLarge, format!("the value has {size} bytes, and the limit is {limit}"))
}

fn batch_too_large(limit: u64) -> Error {
    Error::new(ErrorCode::KvTotalQuotaExceeded, format!("the batch alone has more than {limit} bytes"))
}

/// Checks the text of a value that comes from a store.
pub fn stored_json(text: String) -> Result<JsonText> {
    JsonText::parse(&text)
        .map_err(|cause| Error::new(ErrorCode::RequestFailed, format!("the stored value is damaged: {cause}")))
}
