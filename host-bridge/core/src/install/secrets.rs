//! Secrets on their way into the store and out of it.

use serde_json::json;
use witcell_runtime::{Error, ErrorCode, Result};

use super::record::Record;
use crate::access::Secret;
use crate::ids::PluginId;
use crate::state::capability::Cipher;
use crate::state::host::Tenant;

impl Tenant {
    fn cipher(&self) -> Option<&dyn Cipher> {
        self.host.capabilities.iter().find_map(|capability| capability.cipher())
    }

    /// One of its secrets as it is to be stored, or `None` if that is as it is. `purpose` must be the same to decrypt it.
    pub async fn encrypt(&self, purpose: &str, secret: &str) -> Result<Option<String>> {
        let Some(cipher) = self.cipher() else { return Ok(None) };
        cipher.encrypt(&json!([&*self.id, purpose]).to_string(), secret).await
    }

    /// The secret that [`encrypt`](Self::encrypt) was given.
    pub fn decrypt(&self, purpose: &str, encrypted: &str) -> Result<String> {
        let lacking = || Error::new(ErrorCode::RequestFailed, "a secret is encrypted, and this host cannot decrypt");
        self.cipher().ok_or_else(lacking)?.decrypt(&json!([&*self.id, purpose]).to_string(), encrypted)
    }

    pub(super) async fn encrypt_secrets(&self, record: &mut Record) -> Result<()> {
        for (name, secret) in record.access.secrets.iter_mut().filter(|(_, secret)| !secret.is_encrypted) {
            if let Some(encrypted) =
                self.encrypt(&purpose(&record.identity.lineage, name, secret), &secret.value).await?
            {
                (secret.value, secret.is_encrypted) = (encrypted, true);
            }
        }
        Ok(())
    }

    pub(super) fn decrypt_secrets(&self, id: &str, record: &mut Record) -> Result<()> {
        for (name, secret) in record.access.secrets.iter_mut().filter(|(_, secret)| secret.is_encrypted) {
            let value = self.decrypt(&purpose(&record.identity.lineage, name, secret), &secret.value);
            secret.value = value.map_err(|error| error.about(format_args!("the secret `{name}` of {id}")))?;
            secret.is_encrypted = false;
        }
        Ok(())
    }

    /// Fails unless this host can read all of its stored secrets.
    pub async fn check_secrets(&self) -> Result<()> {
        for capability in &self.host.capabilities {
            capability.check_secrets(self).await?;
        }
        self.records().await?.iter_mut().try_for_each(|(id, record)| self.decrypt_secrets(id, record))
    }

    /// Stores them anew, as the host encrypts them now. It ends no session.
    pub async fn reencrypt_secrets(&self) -> Result<()> {
        for capability in &self.host.capabilities {
            capability.reencrypt_secrets(self).await?;
        }
        let with_secrets = self.records().await?.into_iter().filter(|(_, record)| !record.access.secrets.is_empty());
        for id in Vec::from_iter(with_secrets.filter_map(|(id, _)| PluginId::parse(&id))) {
            while let (revision, Some(mut record)) = self.record(&id).await? {
                self.decrypt_secrets(&id, &mut record)?;
                self.encrypt_secrets(&mut record).await?;
                if self.commit(record.change(&id, revision)).await? {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// So that whoever can write to the store cannot have a secret sent to another server, or by another plugin.
fn purpose(lineage: &str, name: &str, secret: &Secret) -> String {
    json!([lineage, name, secret.purpose]).to_string()
}
