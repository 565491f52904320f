//! Keeps a stored secret with the endpoint that it was stored for. Otherwise a plugin that may
//! change an address could have a key that it cannot read sent to its own server.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::WorkspaceError;
use super::secrets::{MASK, redact, rewrite_urls, words};

type Fields = Map<String, Value>;

/// Settings are free-form, so this errs towards yes: that costs only giving the secret again.
fn is_endpoint_key(key: &str) -> bool {
    const PARTS: [&str; 12] = [
        "url",
        "host",
        "endpoint",
        "server",
        "proxy",
        "domain",
        "addr",
        "webhook",
        "callback",
        "gateway",
        "provider",
        "requester",
    ];
    const WORDS: [&str; 10] =
        ["uri", "port", "ip", "region", "location", "command", "dsn", "site", "baseurl", "apibase"];
    let words = words(key);
    let joined = words.concat();
    PARTS.iter().any(|part| joined.contains(part))
        || words.iter().chain([&joined]).any(|word| WORDS.contains(&word.as_str()))
        || joined == "adapter"
        || words.last().is_some_and(|word| word == "base")
}

fn is_address(text: &str) -> bool {
    let text = text.trim();
    let host = text.split([':', '/']).next().unwrap_or_default();
    let is_name = |(_, last): (&str, &str)| last.chars().count() > 1 && last.chars().all(char::is_alphabetic);
    !text.contains(char::is_whitespace)
        && (text.contains("://")
            || host.parse::<std::net::Ipv4Addr>().is_ok()
            || host.rsplit_once('.').is_some_and(is_name))
}

/// Each setting that may decide where a request goes: a hash of its path and its value, with its key.
/// Whole paths could take thousands of times the room of the input.
fn endpoints(value: &Value) -> BTreeMap<u64, &str> {
    static HASH: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let (mut found, mut unread) = (BTreeMap::new(), vec![(value, 0, "", false)]);
    while let Some((value, path, key, named)) = unread.pop() {
        match value {
            Value::Object(fields) => unread.extend(
                fields
                    .iter()
                    .map(|(key, field)| (field, HASH.hash_one((path, key)), &**key, named || is_endpoint_key(key))),
            ),
            Value::Array(items) => {
                unread.extend(items.iter().enumerate().map(|(at, item)| (item, HASH.hash_one((path, at)), key, named)));
            }
            Value::Null => {}
            _ if value == "" => {}
            _ if named || value.as_str().is_some_and(is_address) => {
                found.insert(HASH.hash_one((path, value)), key);
            }
            _ => {}
        }
    }
    found
}

/// For settings that are sent along with a secret which is stored elsewhere, and so cannot be cleared.
pub(super) fn check_none_added(what: &str, given: &Value, stored: &Value) -> Result<(), WorkspaceError> {
    let mut given = given.clone();
    restore(&mut given, stored, &redacted(stored));
    let known = endpoints(stored);
    match endpoints(&given).into_iter().find(|(hash, _)| !known.contains_key(hash)) {
        None => Ok(()),
        Some((_, key)) => Err(WorkspaceError::invalid_input(format!(
            "`{key:.64}` in `{what}` could send a stored secret to another server, so a plugin cannot set it here"
        ))),
    }
}

pub(super) fn holds_secret(value: &Value) -> bool {
    redacted(value) != *value || has_mask(value)
}

/// Turns an update of a record's top-level fields into a safe one, and names the fields whose
/// secrets it clears. `***` keeps the stored secret only while no endpoint changes.
pub(super) fn reconcile(stored: &Fields, update: &mut Fields) -> Vec<String> {
    let settings = |fields: &Fields| -> Fields {
        // People's own words for a record lead nowhere.
        let is_setting = |key: &String| !matches!(key.as_str(), "name" | "description" | "emoji");
        fields.iter().filter(|(key, _)| is_setting(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let (before, given) = (Value::Object(settings(stored)), Value::Object(settings(update)));
    let (masked, mut restored) = (redacted(&before), given.clone());
    restore(&mut restored, &before, &masked);
    let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
    let after = Value::Object(entries(&before).into_iter().chain(entries(&restored)).collect());
    if endpoints(&after) == endpoints(&before) {
        if restored != given || has_mask(&given) {
            // With the endpoints beside it, the secret is safe from a change that lands in between.
            let leads_somewhere =
                |(key, value): &(String, Value)| !endpoints(&serde_json::json!({ key: value })).is_empty();
            update.extend(entries(&before).into_iter().filter(leads_somewhere));
        }
        update.extend(entries(&restored));
        return Vec::new();
    }
    let mut cleared = Vec::new();
    // What the plugin has not given is treated as if it had sent back what it can read.
    for (key, mut value) in entries(&masked).into_iter().chain(entries(&given)).collect::<Fields>() {
        if has_mask(&value) {
            blank(&mut value);
            update.insert(key.clone(), value);
            cleared.push(key);
        }
    }
    cleared
}

fn redacted(value: &Value) -> Value {
    let mut copy = value.clone();
    redact(&mut copy);
    copy
}

/// Puts the stored value wherever `given` has exactly the mask that a plugin reads there.
fn restore(given: &mut Value, stored: &Value, masked: &Value) {
    match given {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| restore(field, &stored[key], &masked[key])),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| restore(item, &stored[at], &masked[at]))
        }
        leaf if leaf == masked => *leaf = stored.clone(),
        _ => {}
    }
}

fn is_masked(text: &str) -> bool {
    text == MASK || (text.contains(MASK) && rewrite_urls(text, Some(MASK)) == text && rewrite_urls(text, None) != text)
}

fn has_mask(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(has_mask),
        Value::Array(items) => items.iter().any(has_mask),
        other => other.as_str().is_some_and(is_masked),
    }
}

/// Empties what is masked.
pub(super) fn blank(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(blank),
        Value::Array(items) => {
            items.retain(|item| item != MASK);
            items.iter_mut().for_each(blank);
        }
        Value::String(text) if text == MASK => text.clear(),
        Value::String(text) if is_masked(text) => *text = rewrite_urls(text, None).into_owned(),
        _ => {}
    }
}
