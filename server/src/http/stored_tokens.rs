//! The tokens in the host's store.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use witcell::{Host, Result};

use super::Identity;

/// How long a token is good without asking the store again. So a busy client costs ten lookups a second.
const TRUST: Duration = Duration::from_millis(100);

/// Those that were found lately, by their hashes.
#[derive(Default)]
pub struct StoredTokens(Mutex<HashMap<[u8; 32], (Instant, Identity)>>);

impl StoredTokens {
    pub async fn identify(&self, host: &Host, secret: &str) -> Result<Option<Identity>> {
        let (hash, asked) = (Sha256::digest(secret).into(), Instant::now());
        if let Some((_, identity)) = self.0.lock().get::<[u8; 32]>(&hash).filter(|(found, _)| asked < *found + TRUST) {
            return Ok(Some(identity.clone()));
        }
        let Some(token) = host.find_token(secret).await? else { return Ok(None) };
        let identity = match token.tenant {
            Some(tenant) => Identity::new(tenant, token.role),
            None => Identity::new("default", token.role).for_any_tenant(),
        };
        let mut known = self.0.lock();
        if known.len() == known.capacity() {
            known.retain(|_, (found, _)| asked < *found + TRUST);
        }
        known.insert(hash, (asked, identity.clone()));
        Ok(Some(identity))
    }

    /// Waits until no node trusts a token that has just been revoked.
    pub async fn outlast_trust() {
        tokio::time::sleep(TRUST).await;
    }
}
