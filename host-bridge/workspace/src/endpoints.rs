//! Keeps a stored secret with the endpoint that it was stored for. Otherwise a plugin that may
//! change an address could have a key that it cannot read sent to its own server.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::error::{Outcome, WorkspaceError};
use crate::masks::{blank, check_none_left, has_mask, redacted, restored};
use crate::secrets::words;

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

/// Each setting that may decide where a request goes: a hash of its path and its value, with its key
/// and whether it surely is one.
/// Whole paths could take thousands of times the room of the input.
fn endpoints(value: &Value) -> BTreeMap<u64, (&str, bool)> {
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
                let is_sure = named || value.as_str().is_some_and(|text| text.contains("://"));
                found.insert(HASH.hash_one((path, value)), (key, is_sure));
            }
            _ => {}
        }
    }
    found
}

/// For settings that are sent along with a secret which is stored elsewhere, and so cannot be cleared.
pub(crate) fn check_none_added(what: &str, given: &Value, stored: &Value) -> Outcome<()> {
    let known = endpoints(stored);
    match endpoints(&restored(given, stored)?).into_iter().find(|(hash, _)| !known.contains_key(hash)) {
        None => Ok(()),
        Some((_, (key, _))) => Err(WorkspaceError::invalid_input(format!(
            "`{key:.64}` in `{what}` could send a stored secret to another server, so a plugin cannot set it here"
        ))),
    }
}

pub(crate) fn holds_secret(value: &Value) -> bool {
    has_mask(&redacted(value))
}

/// The fields of a record that can hold an endpoint, or a secret for one.
fn settings(fields: &Fields) -> Value {
    const OTHERS: [&str; 5] = ["name", "description", "emoji", "event_bindings", "supported_event_patterns"];
    fields.iter().filter(|(key, _)| !OTHERS.contains(&key.as_str())).map(|(key, value)| (key, value.clone())).collect()
}

fn entries(value: Value) -> Fields {
    if let Value::Object(fields) = value { fields } else { Fields::new() }
}

/// Turns an update of a record's top-level fields into a safe one, and names the fields whose
/// secrets it clears. `***` keeps the stored secret only while no endpoint changes.
pub(crate) fn reconcile(stored: &Fields, update: &mut Fields) -> Outcome<Vec<String>> {
    let (whole, given) = (Value::from(stored.clone()), settings(update));
    let has_masks = has_mask(&given);
    *update = entries(restored(&update.clone().into(), &whole)?);
    let (before, after) = (settings(stored), settings(&stored.clone().into_iter().chain(update.clone()).collect()));
    let (old, new) = (endpoints(&before), endpoints(&after));
    let changed = old.iter().chain(&new).filter(|(hash, _)| old.contains_key(hash) != new.contains_key(hash));
    let Some((key, is_sure)) = changed.map(|(_, setting)| *setting).max_by_key(|(_, is_sure)| *is_sure) else {
        // With the endpoints beside it, a secret is safe from a change that lands in between.
        let pinned = entries(before.clone())
            .into_iter()
            .filter(|(key, value)| has_masks && !endpoints(&json!({ key: value })).is_empty());
        pinned.for_each(|(key, value)| _ = update.entry(key).or_insert(value));
        return check_none_left(&update.clone().into(), &whole).map(|()| Vec::new());
    };
    let mut cleared = Vec::new();
    // What the plugin has not given is treated as if it had sent back what it can read.
    for (key, mut value) in entries(redacted(&before)).into_iter().chain(entries(given)).collect::<Fields>() {
        if has_mask(&value) {
            blank(&mut value);
            update.insert(key.clone(), value);
            cleared.push(key);
        }
    }
    if !is_sure && !cleared.is_empty() {
        // It may be a file's name, and no key is thrown away on a guess.
        let message = format!("`{key:.64}` may name a server, so to change it, give each secret anew or as \"\"");
        return Err(WorkspaceError::invalid_input(message));
    }
    check_none_left(&settings(update), &Value::Null)?;
    check_none_left(&update.clone().into(), &whole).map(|()| cleared)
}
