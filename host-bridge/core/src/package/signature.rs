//! Ed25519 signatures over a package's digest.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use serde::{Deserialize, Serialize};
use witcell_runtime::Result;

use crate::error::{invalid_package, invalid_request};
use crate::ids::{hex, random_bytes};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct SignatureFile {
    format: u64,
    #[serde(default)]
    public_key: String,
    #[serde(default)]
    signature: String,
}

/// An author's private key. Only packages signed with it can upgrade one that was.
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(&random_bytes()))
    }

    /// Reads PKCS #8, as `openssl genpkey -algorithm ed25519` also writes it.
    pub fn from_pem(pem: &str) -> Result<Self> {
        DecodePrivateKey::from_pkcs8_pem(pem.trim_start_matches('\u{feff}').trim())
            .map(Self)
            .map_err(|cause| invalid_request(format!("this is no Ed25519 private key in PKCS #8 PEM: {cause}")))
    }

    /// The key as PKCS #8.
    pub fn to_pem(&self) -> String {
        // Without the public half, which OpenSSL cannot read.
        let key = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        key.to_pkcs8_pem(LineEnding::LF).expect("a key can be encoded").to_string()
    }

    /// What [`Package::signer`](crate::Package::signer) says of packages signed with it.
    pub fn signer(&self) -> String {
        signer(&self.0.verifying_key())
    }

    pub(super) fn sign(&self, digest: &str) -> Vec<u8> {
        let public_key = BASE64.encode(self.0.verifying_key());
        let signature = BASE64.encode(self.0.sign(&statement(digest)).to_bytes());
        serde_json::to_vec(&SignatureFile { format: FORMAT, public_key, signature }).expect("it is plain data")
    }
}

/// Returns the signer.
pub(super) fn verify(file: &[u8], digest: &str) -> Result<String> {
    let file: SignatureFile = serde_json::from_slice(file)
        .map_err(|cause| invalid_package(format!("the signature is malformed: {cause}")))?;
    if file.format != FORMAT {
        let format = file.format;
        return Err(invalid_package(format!(
            "the signature has format {format}, and this Witcell knows only {FORMAT}"
        )));
    }
    let verified = || {
        let key = VerifyingKey::try_from(&*BASE64.decode(file.public_key).ok()?).ok()?;
        let signature = Signature::from_slice(&BASE64.decode(file.signature).ok()?).ok()?;
        key.verify_strict(&statement(digest), &signature).ok().map(|()| signer(&key))
    };
    verified()
        .ok_or_else(|| invalid_package("the signature does not match: the package was changed after it was signed"))
}

/// The prefix keeps a signature made for another purpose from counting.
fn statement(digest: &str) -> Vec<u8> {
    format!("witcell package {FORMAT} {digest}").into()
}

fn signer(key: &VerifyingKey) -> String {
    format!("ed25519:{}", hex(key.as_bytes()))
}
