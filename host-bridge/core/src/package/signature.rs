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
const MAX_HANDOVERS: usize = 16;
/// In a key's file, each handover is a line that begins with this. OpenSSL skips such lines.
const HANDOVER_LINE: &str = "Witcell-Handover-1: ";

#[derive(Serialize, Deserialize)]
struct SignatureFile {
    format: u64,
    #[serde(default)]
    public_key: String,
    #[serde(default)]
    signature: String,
    /// The newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    handovers: Vec<Handover>,
}

/// An earlier key's word that the one after it has taken its place.
#[derive(Clone, Serialize, Deserialize)]
struct Handover {
    public_key: String,
    signature: String,
}

/// An author's private key. Only packages signed with it can upgrade one that was.
pub struct SigningKey(ed25519_dalek::SigningKey, Vec<Handover>);

impl SigningKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(&random_bytes()), Vec::new())
    }

    /// A new key that this one signs over to. What it signs is accepted wherever this one's packages are, and an
    /// installation that is upgraded so takes no more of this one's.
    pub fn successor(&self) -> Result<Self> {
        if self.1.len() >= MAX_HANDOVERS {
            return Err(invalid_request(format!("a key has at most {MAX_HANDOVERS} earlier ones")));
        }
        let next = Self::generate();
        let (public_key, signature) = self.endorse(&handover_statement(&next.signer()));
        Ok(Self(next.0, [vec![Handover { public_key, signature }], self.1.clone()].concat()))
    }

    /// Reads PKCS #8, as `openssl genpkey -algorithm ed25519` also writes it.
    pub fn from_pem(pem: &str) -> Result<Self> {
        let lines = pem.trim_start_matches('\u{feff}').trim().lines();
        let (handovers, key): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(HANDOVER_LINE));
        let handover = |line: &str| {
            let (public_key, signature) = line[HANDOVER_LINE.len()..].trim().split_once(' ').unwrap_or_default();
            Handover { public_key: public_key.into(), signature: signature.into() }
        };
        let key = DecodePrivateKey::from_pkcs8_pem(&key.join("\n"))
            .map(|key| Self(key, handovers.into_iter().map(handover).collect()))
            .map_err(|cause| invalid_request(format!("this is no Ed25519 private key in PKCS #8 PEM: {cause}")))?;
        lineage(key.signer(), &key.1).ok_or_else(|| invalid_request("a handover in the key's file is damaged"))?;
        Ok(key)
    }

    /// The key as PKCS #8, and after that its handovers.
    pub fn to_pem(&self) -> String {
        // Without the public half, which OpenSSL cannot read.
        let key = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        let lines = self.1.iter().map(|it| format!("{HANDOVER_LINE}{} {}\n", it.public_key, it.signature));
        key.to_pkcs8_pem(LineEnding::LF).expect("a key can be encoded").to_string() + &String::from_iter(lines)
    }

    /// What [`Package::signer`](crate::Package::signer) says of packages signed with it.
    pub fn signer(&self) -> String {
        signer(&self.0.verifying_key())
    }

    pub(super) fn sign(&self, digest: &str) -> Vec<u8> {
        let ((public_key, signature), handovers) = (self.endorse(&statement(digest)), self.1.clone());
        serde_json::to_vec(&SignatureFile { format: FORMAT, public_key, signature, handovers })
            .expect("it is plain data")
    }

    /// Its public key and its signature, in base64.
    fn endorse(&self, statement: &[u8]) -> (String, String) {
        (BASE64.encode(self.0.verifying_key()), BASE64.encode(self.0.sign(statement).to_bytes()))
    }
}

/// Returns the signer, and after it the keys that have signed over to it.
pub(super) fn verify(file: &[u8], digest: &str) -> Result<Vec<String>> {
    let file: SignatureFile = serde_json::from_slice(file)
        .map_err(|cause| invalid_package(format!("the signature is malformed: {cause}")))?;
    if file.format != FORMAT {
        let format = file.format;
        return Err(invalid_package(format!(
            "the signature has format {format}, and this Witcell knows only {FORMAT}"
        )));
    }
    let signer = endorser(&file.public_key, &file.signature, &statement(digest))
        .ok_or_else(|| invalid_package("the signature does not match: the package was changed after it was signed"))?;
    lineage(signer, &file.handovers).ok_or_else(|| invalid_package("the signature has a handover that does not match"))
}

fn lineage(signer: String, handovers: &[Handover]) -> Option<Vec<String>> {
    let mut signers = vec![signer];
    for Handover { public_key, signature } in handovers {
        signers.push(endorser(public_key, signature, &handover_statement(signers.last()?))?);
    }
    Some(signers)
}

fn endorser(public_key: &str, signature: &str, statement: &[u8]) -> Option<String> {
    let key = VerifyingKey::try_from(&*BASE64.decode(public_key).ok()?).ok()?;
    let signature = Signature::from_slice(&BASE64.decode(signature).ok()?).ok()?;
    key.verify_strict(statement, &signature).ok().map(|()| signer(&key))
}

/// Checks a signer's name as a user has given it.
pub fn parse_signer(text: &str) -> Result<String> {
    let name = text.trim().to_ascii_lowercase();
    match name.strip_prefix("ed25519:") {
        Some(key) if key.len() == 64 && key.bytes().all(|digit| digit.is_ascii_hexdigit()) => Ok(name),
        // It is not quoted, since it may be a private key that was given by mistake.
        _ => Err(invalid_request("a signer is `ed25519:` and 64 hexadecimal digits, as `witcell keygen` prints it")),
    }
}

fn handover_statement(successor: &str) -> Vec<u8> {
    format!("witcell handover {FORMAT} {successor}").into()
}

/// The prefix keeps a signature made for another purpose from counting.
fn statement(digest: &str) -> Vec<u8> {
    format!("witcell package {FORMAT} {digest}").into()
}

fn signer(key: &VerifyingKey) -> String {
    format!("ed25519:{}", hex(key.as_bytes()))
}
