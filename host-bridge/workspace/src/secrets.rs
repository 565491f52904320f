//! Recognising secrets, and masking them in what a plugin gets.

use std::borrow::Cow;

use serde_json::Value;

pub(crate) const MASK: &str = "***";

/// The lower-case words of `apiKey`, `api_key` or `X-Api-Key`.
pub(crate) fn words(key: &str) -> Vec<String> {
    let (mut text, mut after_lower) = (String::new(), false);
    for c in key.chars() {
        if !c.is_ascii_alphanumeric() || (after_lower && c.is_ascii_uppercase()) {
            text.push(' ');
        }
        text.extend(c.is_ascii_alphanumeric().then(|| c.to_ascii_lowercase()));
        after_lower = c.is_ascii_lowercase() || c.is_ascii_digit();
    }
    text.split_whitespace().map(str::to_owned).collect()
}

/// It errs towards yes. `total_tokens` and `author` are no secrets; `EncodingAESKey` is one.
pub(crate) fn is_secret(key: &str) -> bool {
    const PARTS: [&str; 8] =
        ["secret", "password", "passwd", "passphrase", "credential", "apikey", "cookie", "authorization"];
    const WHOLE: [&str; 6] = ["auth", "dsn", "databaseurl", "webhookurl", "headervalue", "connectionstring"];
    let words = words(key);
    let joined = words.concat();
    PARTS.iter().any(|part| joined.contains(part))
        || WHOLE.contains(&joined.as_str())
        || words.iter().any(|word| ["token", "key", "keys", "pwd", "jwt"].iter().any(|ending| word.ends_with(ending)))
}

/// Such as `token_count`.
fn is_count(key: &str, value: &Value) -> bool {
    value.is_number() && matches!(words(key).last().map(String::as_str), Some("count" | "calls" | "limit" | "usage"))
}

pub(crate) fn redact(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = rewrite_urls(text, Some(MASK)) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::Object(fields) => {
            // A header, a variable or a setting, as `{name, value}`.
            let names_secret = ["name", "key"].iter().filter_map(|label| fields.get(*label)?.as_str()).any(is_secret);
            for (key, field) in fields {
                if (is_secret(key) && !is_count(key, field))
                    || (names_secret && matches!(key.as_str(), "value" | "default"))
                {
                    mask(field)
                } else {
                    redact(field)
                }
            }
        }
        _ => {}
    }
}

/// Keeps the shape, and whether anything is set.
fn mask(value: &mut Value) {
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::String(text) if text.is_empty() => {}
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::Object(fields) => {
            // The schema of a tool's parameter `key` must stay a schema.
            let kind = fields.get("type").and_then(Value::as_str);
            let is_schema = matches!(kind, Some("string" | "integer" | "number" | "boolean" | "array" | "object"));
            let hidden =
                fields.iter_mut().filter(|(key, _)| !is_schema || !matches!(key.as_str(), "type" | "description"));
            hidden.for_each(|(_, field)| mask(field));
        }
        _ => *value = MASK.into(),
    }
}

/// For a failure's text, in which a server may quote the key that it was sent.
pub(crate) fn redact_message(message: &str) -> String {
    let mut after_bearer = false;
    let message = rewrite_urls(message, Some(MASK));
    let pieces = message.split_inclusive(|c: char| c.is_whitespace() || "\"'`,()[]{}".contains(c)).map(|piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_key = std::mem::replace(&mut after_bearer, word == "Bearer") || word.starts_with("sk-");
        if is_key { format!("{MASK}{}", &piece[word.len()..]) } else { piece.into() }
    });
    pieces.collect()
}

pub(crate) fn ends_url(c: char) -> bool {
    c.is_whitespace() || "\"<>`".contains(c)
}

/// Masks the user info and the credentials in the query of every URL in `text`. Without a mask it removes them.
pub(crate) fn rewrite_urls<'a>(text: &'a str, mask: Option<&str>) -> Cow<'a, str> {
    if !text.contains("://") {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for word in text.split_inclusive(ends_url) {
        let url = word.trim_end_matches(ends_url);
        let mut parts = url.split("://");
        out += parts.next().unwrap_or_default();
        for rest in parts {
            out += "://";
            rewrite_url(rest, mask, &mut out);
        }
        out += &word[url.len()..];
    }
    out.into()
}

/// `rest` follows the scheme.
fn rewrite_url(rest: &str, mask: Option<&str>, out: &mut String) {
    let authority = &rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())];
    let host = authority.rfind('@').map_or(0, |at| at + 1);
    out.extend(mask.filter(|_| host > 0).map(|mask| format!("{mask}@")));
    let mut pieces = rest[host..].split_inclusive(['?', '&', '#']);
    *out += pieces.next().unwrap_or_default();
    for piece in pieces {
        let pair = piece.trim_end_matches(['?', '&', '#']);
        match pair.split_once('=').filter(|(name, value)| !value.is_empty() && is_credential(name)) {
            Some((name, _)) => *out += &format!("{name}={}{}", mask.unwrap_or_default(), &piece[pair.len()..]),
            None => *out += piece,
        }
    }
}

fn is_credential(parameter: &str) -> bool {
    is_secret(parameter)
        || matches!(words(parameter).last().map(String::as_str), Some("code" | "sig" | "sign" | "signature"))
}
