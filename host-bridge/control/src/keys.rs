//! The keys that stored secrets are encrypted with, by XChaCha20-Poly1305. `docs/secrets.md` has the format.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use serde_json::json;
use sha2::{Digest, Sha256};
use witcell_core::ids::{TenantId, random_bytes};
use witcell_core::{Cipher, Error, ErrorCode, Host, HostState, Result, invalid_request};

use crate::control::Control;

/// The mark with the id of the key that new secrets are encrypted with, on every host.
const KEY: &str = "key";
/// Follows that id until all older secrets are under it too.
const CONVERTING: &str = " converting";
const FORMAT: &str = "1";

tokio::task_local! {
    /// Keys that are being tried, and are not the host's yet.
    static TRIED: Keys;
}

/// The keys for a store's secrets. The first encrypts, and any of them decrypts.
#[derive(Clone, Default)]
pub struct Keys(Arc<[Key]>);

struct Key {
    /// Tells nothing of the key.
    id: String,
    cipher: XChaCha20Poly1305,
}

impl Keys {
    /// Each has 64 hexadecimal digits, as `openssl rand -hex 32` prints them. White space or commas stand between.
    pub fn parse(text: &str) -> Result<Self> {
        let words =
            text.split(|it: char| it.is_whitespace() || matches!(it, ',' | '\u{feff}')).filter(|it| !it.is_empty());
        let key = |(position, word)| {
            let bytes: [u8; 32] = hex::FromHex::from_hex::<&str>(word).map_err(|_| {
                let advice = "`openssl rand -hex 32` makes one";
                invalid_request(format!("key {} does not have 64 hexadecimal digits; {advice}", position + 1))
            })?;
            let id = hex::encode(&Sha256::new_with_prefix("witcell key id").chain_update(bytes).finalize()[..8]);
            Ok(Key { id, cipher: XChaCha20Poly1305::new(&bytes.into()) })
        };
        let keys: Arc<[Key]> = words.enumerate().map(key).collect::<Result<_>>()?;
        if keys.is_empty() { Err(invalid_request("there is no key in it")) } else { Ok(Self(keys)) }
    }

    fn get(&self, id: &str) -> Result<&Key> {
        self.0.iter().find(|key| key.id == id).ok_or_else(|| {
            let given = match Vec::from_iter(self.0.iter().map(|key| &*key.id)).join(" and ") {
                ids if ids.is_empty() => "no key was given".into(),
                ids => format!("the given one is {ids}"),
            };
            let message = format!("the store's secrets are encrypted with the key {id:.16}, and {given}");
            Error::new(ErrorCode::RequestFailed, message).with_details(json!({ "reason": "key" }))
        })
    }
}

#[async_trait::async_trait]
impl Cipher for Control {
    async fn encrypt(&self, place: &str, secret: &str) -> Result<Option<String>> {
        let Some(mark) = self.store.mark(KEY).await? else { return Ok(None) };
        let (keys, nonce) = (self.keys.read().clone(), random_bytes::<24>());
        let key = keys.get(mark.trim_end_matches(CONVERTING))?;
        let encrypted = key.cipher.encrypt(&nonce.into(), Payload { msg: secret.as_bytes(), aad: place.as_bytes() });
        let encrypted = encrypted.expect("only a text of 256 GiB is too long");
        Ok(Some(format!("{FORMAT}:{}:{}", key.id, STANDARD.encode([&nonce[..], &encrypted].concat()))))
    }

    fn decrypt(&self, place: &str, encrypted: &str) -> Result<String> {
        let failure = |problem: &str| Error::new(ErrorCode::RequestFailed, problem);
        let [FORMAT, id, text] = Vec::from_iter(encrypted.split(':'))[..] else {
            return Err(failure("it is encrypted in a format that this Witcell does not read; use a newer Witcell"));
        };
        let keys = TRIED.try_with(Keys::clone).unwrap_or_else(|_| self.keys.read().clone());
        let key = keys.get(id)?;
        let decrypt = || {
            let bytes = STANDARD.decode(text).ok()?;
            let (nonce, msg) = bytes.split_first_chunk::<24>()?;
            String::from_utf8(key.cipher.decrypt(&(*nonce).into(), Payload { msg, aad: place.as_bytes() }).ok()?).ok()
        };
        decrypt().ok_or_else(|| failure("it is damaged, or was stored for something else; set it again"))
    }
}

impl Control {
    /// Fails unless `keys` decrypt all that is stored. Returns the tenants.
    async fn try_keys(&self, host: &Arc<HostState>, keys: Keys) -> Result<Vec<TenantId>> {
        let tenants = self.tenants(host).await?;
        for id in &tenants {
            let checked = TRIED.scope(keys.clone(), host.tenant(id.clone()).check_secrets()).await;
            checked.map_err(|error| error.about(format_args!("in the tenant {:?}", &**id)))?;
        }
        Ok(tenants)
    }

    async fn convert(&self, host: &Arc<HostState>, keys: Keys) -> Result<()> {
        let tenants = self.try_keys(host, keys.clone()).await?;
        let Some(Key { id, .. }) = keys.0.first() else { return Ok(()) };
        *self.keys.write() = keys.clone();
        self.store.set_mark(KEY, format!("{id}{CONVERTING}")).await?;
        for tenant in tenants {
            host.tenant(tenant).reencrypt_secrets().await?;
        }
        self.store.set_mark(KEY, id.clone()).await
    }
}

/// Gives the host keys, and encrypts all stored secrets with the first unless they are. It changes nothing if one of
/// them is encrypted with another key.
pub async fn set_keys(host: &Host, keys: Keys) -> Result<()> {
    let control = Control::for_owner(host)?;
    if control.store.mark(KEY).await?.as_ref() != keys.0.first().map(|key| &key.id) {
        control.convert(&host.state().host, keys.clone()).await?;
    }
    *control.keys.write() = keys;
    Ok(())
}

/// Fails if the host has no key, and the store has secrets that need one.
pub async fn check_keys(host: &Host) -> Result<()> {
    let control = Control::for_owner(host)?;
    if !control.keys.read().0.is_empty() || control.store.mark(KEY).await?.is_none() {
        return Ok(());
    }
    control.try_keys(&host.state().host, Keys::default()).await.map(drop)
}

/// Encrypts the secrets that an import has brought. If the host cannot read them, it fails, and every host with a key
/// checks that key as it starts.
pub async fn adopt_secrets(host: &Host) -> Result<()> {
    let control = Control::for_owner(host)?;
    let keys = control.keys.read().clone();
    let converted = control.convert(&host.state().host, keys).await;
    if converted.is_err() {
        control.store.set_mark(KEY, format!("of an import{CONVERTING}")).await?;
    }
    converted
}
