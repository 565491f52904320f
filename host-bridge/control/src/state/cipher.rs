//! Encrypting secrets with XChaCha20-Poly1305. `docs/secrets.md` has the format.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use serde_json::json;
use sha2::{Digest, Sha256};
use witcell_core::ids::random_bytes;
use witcell_core::{Cipher, Error, ErrorCode, Result, invalid_request};

use super::control::Control;

/// The mark with the id of the key that new secrets are encrypted with, on every host.
pub(crate) const KEY: &str = "key";
/// Follows that id until all older secrets are under it too.
pub(crate) const CONVERTING: &str = " converting";
const FORMAT: &str = "1";

tokio::task_local! {
    /// Keys that are being tried, and are not the host's yet.
    pub(crate) static TRIED: Keys;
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

    /// That of the one which encrypts.
    pub(crate) fn first_id(&self) -> Option<&str> {
        self.0.first().map(|key| &*key.id)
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
