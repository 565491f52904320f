//! The text of a handle. Only a table makes one valid. The text is signed so that one which is in no table can be
//! told why, without the host's remembering it.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use sha2::{Digest, Sha256};

/// Keeps a handle from beginning with `-`, like a flag.
const PREFIX: &str = "h";
const BODY: usize = 24;
const SIGNATURE: usize = 12;

/// The random ids of the caller and of its table that a handle was made for.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub owner: u64,
    pub table: u64,
}

pub(super) fn random() -> u64 {
    getrandom::u64().expect("the system has randomness")
}

/// All bodies have one length, so none can be extended.
fn sign(body: &[u8]) -> [u8; SIGNATURE] {
    static KEY: LazyLock<[u64; 4]> = LazyLock::new(|| std::array::from_fn(|_| random()));
    let hash = Sha256::new().chain_update(KEY.map(u64::to_le_bytes).as_flattened()).chain_update(body).finalize();
    hash[..SIGNATURE].try_into().expect("it is longer")
}

pub(super) fn write(Origin { owner, table }: Origin, serial: u64) -> Box<str> {
    let body = [serial, owner, table].map(u64::to_le_bytes).concat();
    format!("{PREFIX}{}", BASE64.encode([&sign(&body)[..], &body].concat())).into()
}

/// With its serial number. `None` unless this process has written it.
pub(super) fn read(text: &str) -> Option<(Origin, u64)> {
    let bytes: [u8; SIGNATURE + BODY] = BASE64.decode(text.strip_prefix(PREFIX)?).ok()?.try_into().ok()?;
    let (signature, body) = bytes.split_at(SIGNATURE);
    let &[serial, owner, table] = body.as_chunks().0 else { return None };
    let origin = Origin { owner: u64::from_le_bytes(owner), table: u64::from_le_bytes(table) };
    (signature == sign(body)).then(|| (origin, u64::from_le_bytes(serial)))
}
