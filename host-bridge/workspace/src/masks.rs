//! Masks that a plugin sends back: putting in what they stand for, or taking them out.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::error::{Outcome, WorkspaceError};
use crate::secrets::{MASK, ends_url, redact, rewrite_urls};

pub(crate) fn redacted(value: &Value) -> Value {
    let mut copy = value.clone();
    redact(&mut copy);
    copy
}

/// `given`, with the stored value wherever it has the mask that a plugin reads in that place.
pub(crate) fn restored(given: &Value, stored: &Value) -> Outcome {
    let mut value = given.clone();
    restore(&mut value, stored, &redacted(stored));
    // Under another label, a secret would be in plain sight.
    if redacted(&value) == redacted(given) { Ok(value) } else { Err(stray()) }
}

fn restore(given: &mut Value, stored: &Value, masked: &Value) {
    match given {
        // A header that has moved in its list is not the one that is stored there.
        Value::Object(pair) if pair.contains_key("value") && pair.get("name") != masked.get("name") => {}
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| restore(field, &stored[key], &masked[key])),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| restore(item, &stored[at], &masked[at]))
        }
        leaf if leaf == masked => *leaf = stored.clone(),
        Value::String(text) if text.contains(MASK) && masked != MASK => {
            let mut urls = HashMap::<_, VecDeque<_>>::new();
            for url in stored.as_str().unwrap_or_default().split(ends_url).filter(|word| word.contains("://")) {
                urls.entry(rewrite_urls(url, Some(MASK))).or_default().push_back(url);
            }
            let words = text.split_inclusive(ends_url).flat_map(|piece| {
                let word = piece.trim_end_matches(ends_url);
                [urls.get_mut(word).and_then(VecDeque::pop_front).unwrap_or(word), &piece[word.len()..]]
            });
            *text = words.collect();
        }
        _ => {}
    }
}

fn stray() -> WorkspaceError {
    WorkspaceError::invalid_input(
        "a `***` is not in the place where a secret is stored; put it back there, or give a value",
    )
}

/// Refuses a mask that stands for nothing. Storing it would lose a secret, and LangBot has looser
/// rules of its own, by which it would fill one in for any address.
pub(crate) fn check_none_left(value: &Value, stored: &Value) -> Outcome<()> {
    fn is_left(value: &Value, stored: &Value, is_url: bool) -> bool {
        match value {
            _ if value == stored => false,
            Value::Object(fields) => {
                fields.iter().any(|(key, field)| is_left(field, &stored[key], key.to_lowercase().contains("url")))
            }
            Value::Array(items) => items.iter().enumerate().any(|(at, item)| is_left(item, &stored[at], is_url)),
            Value::String(url) if is_url => {
                url.to_lowercase().replace(['\t', '\r', '\n'], "").replace("%2a", "*").contains(MASK)
            }
            // Text may have had one written in it all along.
            Value::String(text) => {
                let known: std::collections::HashSet<_> = stored.as_str().unwrap_or_default().split(ends_url).collect();
                text == MASK || text.split(ends_url).any(|word| is_masked_url(word) && !known.contains(word))
            }
            _ => false,
        }
    }
    if is_left(value, stored, false) { Err(stray()) } else { Ok(()) }
}

fn is_masked_url(text: &str) -> bool {
    text.contains(MASK) && rewrite_urls(text, Some(MASK)) == text && rewrite_urls(text, None) != text
}

pub(crate) fn has_mask(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(has_mask),
        Value::Array(items) => items.iter().any(has_mask),
        other => other.as_str().is_some_and(|text| text == MASK || text.split(ends_url).any(is_masked_url)),
    }
}

/// Empties what is masked.
pub(crate) fn blank(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(blank),
        Value::Array(items) => {
            items.retain(|item| item != MASK);
            items.iter_mut().for_each(blank);
        }
        Value::String(text) if text == MASK => text.clear(),
        Value::String(text) if is_masked_url(text) => *text = rewrite_urls(text, None).into_owned(),
        _ => {}
    }
}
