//! JSON values by key.

use std::sync::Arc;

use crate::grants::STORAGE_KV;
use crate::plugin::PluginState;
use crate::session::SessionState;
use crate::store::KvWrite;
use crate::{Error, ErrorCode, JsonText, Result};

/// Text this many times the value quota is refused unread, whatever its white space.
const INDENTATION_ALLOWANCE: u64 = 16;

pub(crate) struct Kv(Arc<PluginState>);

impl Kv {
    pub fn open(session: &SessionState) -> Result<Self> {
        session.plugin.grants.require(STORAGE_KV.name)?;
        Ok(Self(session.plugin.clone()))
    }

    /// Returns the value's JSON text.
    pub async fn get(&self, key: String) -> Result<Option<String>> {
        self.0.host.store.kv_get(&self.0.space, self.key(key)?).await
    }

    pub async fn set(&self, key: String, json: &str) -> Result<()> {
        self.write(KvWrite { key: self.key(key)?, value: Some(self.value(json)?) }).await
    }

    pub async fn delete(&self, key: String) -> Result<()> {
        self.write(KvWrite { key: self.key(key)?, value: None }).await
    }

    async fn write(&self, write: KvWrite) -> Result<()> {
        let host = &self.0.host;
        host.store.kv_write(&self.0.space, vec![write], host.settings.quotas.kv_total).await
    }

    fn key(&self, key: String) -> Result<String> {
        let limit = self.0.host.settings.quotas.kv_key;
        match key.len() as u64 {
            0 => Err(Error::new(ErrorCode::InvalidRequest, "a key cannot be empty")),
            size if size > limit => Err(Error::new(
                ErrorCode::StorageQuotaExceeded,
                format!("the key has {size} bytes, and the limit is {limit}"),
            )),
            _ => Ok(key),
        }
    }

    fn value(&self, json: &str) -> Result<String> {
        let limit = self.0.host.settings.quotas.kv_value;
        let too_large = |size| {
            Error::new(ErrorCode::KvItemTooLarge, format!("the value has {size} bytes, and the limit is {limit}"))
        };
        if json.len() as u64 > limit.saturating_mul(INDENTATION_ALLOWANCE) {
            return Err(too_large(json.len()));
        }
        let compact: String = JsonText::parse(json)
            .map_err(|cause| Error::new(ErrorCode::InvalidRequest, format!("the value is not JSON: {cause}")))?
            .into();
        if compact.len() as u64 > limit { Err(too_large(compact.len())) } else { Ok(compact) }
    }
}
