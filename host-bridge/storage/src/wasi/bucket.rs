//! Buckets of bytes, kept among a plugin's JSON values.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use witcell_core::wire::{check_length, parse_json};
use witcell_core::{Error, ErrorCode, Result, invalid_request};

use crate::kv::{Kv, MAX_ENTRIES};

/// Stands around the name of a bucket in its keys. Unicode keeps it for such uses, and it sorts after all else.
const MARK: char = char::MAX;
const MAX_NAME: usize = 64;

/// What the stored keys of a bucket begin with. The default bucket's is empty.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Bucket(String);

impl Bucket {
    pub fn named(name: &str) -> Result<Self> {
        check_length("a bucket's name", name, MAX_NAME)?;
        Ok(Self(if matches!(name, "" | "default") {
            String::new()
        } else {
            format!("{MARK}{}{MARK}", unmarked(name)?)
        }))
    }

    pub fn stored_key(&self, key: &str) -> Result<String> {
        if key.is_empty() {
            return Err(invalid_request("a key cannot be empty"));
        }
        Ok(format!("{}{}", self.0, unmarked(key)?))
    }

    /// A page of keys, and whether more may follow.
    pub async fn keys(&self, kv: &Kv, after: Option<&str>, limit: usize) -> Result<(Vec<String>, bool)> {
        let after = after.map(|key| self.stored_key(key)).transpose()?;
        let stored = kv.keys(self.0.clone(), after, limit as u32).await?;
        let own = stored.iter().map(|key| &key[self.0.len()..]).take_while(|key| !key.starts_with(MARK));
        let keys = Vec::from_iter(own.map(String::from));
        let has_more = keys.len() == limit;
        Ok((keys, has_more))
    }

    /// The last of its first `count` keys.
    pub async fn key_before(&self, kv: &Kv, mut count: u64) -> Result<Option<String>> {
        let mut last = None;
        while count > 0 {
            let (mut keys, has_more) = self.keys(kv, last.as_deref(), count.min(MAX_ENTRIES as u64) as usize).await?;
            count = if has_more { count - keys.len() as u64 } else { 0 };
            last = keys.pop().or(last);
        }
        Ok(last)
    }

    /// `None` deletes a key.
    pub async fn write(&self, kv: &Kv, entries: impl ExactSizeIterator<Item = (String, Option<&[u8]>)>) -> Result<()> {
        if entries.len() > MAX_ENTRIES {
            return Err(invalid_request(format!("a batch has at most {MAX_ENTRIES} keys")));
        }
        let (mut writes, mut size) = (Vec::new(), 0);
        for (key, value) in entries {
            size += value.map_or(0, <[u8]>::len);
            kv.check_sizes(value.map_or(0, <[u8]>::len), size)?;
            writes.push((self.stored_key(&key)?, value.map(to_json)));
        }
        kv.batch(Vec::new(), writes).await.map(drop)
    }

    /// Counts in decimal digits, within the range of `N`.
    pub async fn increment<N: Into<i128> + TryFrom<i128>>(&self, kv: &Kv, key: &str, delta: N) -> Result<N> {
        let (stored_key, delta) = (self.stored_key(key)?, delta.into());
        let failure = |problem| Error::new(ErrorCode::InvalidRequest, format!("the value of {key:.256?} {problem}"));
        loop {
            let before = kv.get(stored_key.clone()).await?;
            let number =
                before.clone().map_or(Some(0), |json| String::from_utf8(from_json(json)).ok()?.parse::<i128>().ok());
            let sum = number.ok_or_else(|| failure("is no decimal integer"))?.saturating_add(delta);
            let result = N::try_from(sum).map_err(|_| failure("would leave the range of 64 bits"))?;
            if kv.batch(vec![(stored_key.clone(), before)], vec![(stored_key.clone(), Some(sum.to_string()))]).await? {
                return Ok(result);
            }
        }
    }
}

fn unmarked(text: &str) -> Result<&str> {
    if text.contains(MARK) {
        Err(invalid_request("no key and no bucket's name has the character U+10FFFF"))
    } else {
        Ok(text)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Binary {
    #[serde(rename = "$base64")]
    base64: String,
}

/// Compact JSON is stored as it is, other text as a string, and the rest in base64.
pub(super) fn to_json(bytes: &[u8]) -> String {
    let binary = || serde_json::to_string(&Binary { base64: BASE64.encode(bytes) }).expect("it is plain data");
    let Ok(text) = str::from_utf8(bytes) else { return binary() };
    if parse_json(text).is_ok_and(|json| json.as_str() == text) && from_json(text.into()) == bytes {
        return text.into();
    }
    // Control characters take six bytes each.
    Some(serde_json::Value::from(text).to_string())
        .filter(|quoted| quoted.len() < 2 * bytes.len() + 16)
        .unwrap_or_else(binary)
}

pub(super) fn from_json(json: String) -> Vec<u8> {
    let decoded = match json.as_bytes().first() {
        Some(b'"') => serde_json::from_str(&json).ok().map(String::into_bytes),
        Some(b'{') => serde_json::from_str(&json).ok().and_then(|binary: Binary| BASE64.decode(binary.base64).ok()),
        _ => None,
    };
    decoded.unwrap_or_else(|| json.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_their_json() {
        for (bytes, json) in [
            (&b""[..], r#""""#),
            (b"42", "42"),
            (b"null", "null"),
            (b" 42", r#"" 42""#),
            (br#"{"a":[1]}"#, r#"{"a":[1]}"#),
            (br#""a""#, r#""\"a\"""#),
            ("茶".as_bytes(), r#""茶""#),
            (b"\xff\x00", r#"{"$base64":"/wA="}"#),
            (&[0; 6], r#"{"$base64":"AAAAAAAA"}"#),
            (br#"{"$base64":"/wA="}"#, r#""{\"$base64\":\"/wA=\"}""#),
        ] {
            assert_eq!((to_json(bytes).as_str(), &from_json(json.into())[..]), (json, bytes));
        }
    }
}
