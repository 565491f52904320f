//! `[config]` and `[secrets]`: what is set when a plugin is installed.

use serde::Deserialize;
use serde_json::Value;
use witcell_runtime::Result;

use super::fields::{self, text};
use super::hosts::Origin;
use crate::web::is_transport_header;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConfigSpec {
    #[serde(rename = "type")]
    kind: Kind,
    pub default: Option<Value>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    String,
    Integer,
    Number,
    Boolean,
}

impl ConfigSpec {
    pub fn fits(&self, value: &Value) -> bool {
        match self.kind {
            Kind::String => value.is_string(),
            Kind::Integer => value.is_i64(),
            Kind::Number => value.is_number(),
            Kind::Boolean => value.is_boolean(),
        }
    }

    /// The value as the declared type. A command line has only strings to give.
    pub fn accept(&self, value: &Value) -> Result<Value, String> {
        let parsed = value.as_str().and_then(|text| text.parse().ok());
        [value.clone()]
            .into_iter()
            .chain(parsed)
            .find(|value| self.fits(value))
            .ok_or_else(|| format!("takes a value of type {}, not {value}", format!("{:?}", self.kind).to_lowercase()))
    }
}

/// A credential that the host adds to requests for one origin. The plugin never sees it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SecretSpec {
    /// Such as `https://api.example.com`.
    #[serde(rename = "host", deserialize_with = "fields::one::<_, Origin>")]
    pub origin: String,
    /// The request header that carries it.
    #[serde(deserialize_with = "fields::one::<_, Header>")]
    pub header: String,
    #[serde(default, deserialize_with = "fields::one::<_, Prefix>")]
    pub(crate) prefix: String,
}

impl SecretSpec {
    pub(crate) fn purpose(&self) -> [String; 3] {
        [&self.origin, &self.header, &self.prefix].map(String::clone)
    }
}

text!(Header, "it must be the name of a request header, like \"Authorization\"", |name| {
    name.parse().ok().filter(|name| !is_transport_header(name)).map(|name: http::HeaderName| name.to_string())
});

text!(Prefix, "a prefix is one line of text", |prefix| http::HeaderValue::from_str(prefix).ok().map(|_| prefix.into()));
