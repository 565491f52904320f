//! The values of a settings file. Checking each as it is read puts its line in the error.

use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Value;
use witcell_core::ids::{PluginId, TenantId};

/// A count or a size that is at least `LEAST`.
#[derive(Clone, Copy)]
pub(super) struct Amount<T, const LEAST: u64 = 0>(pub T);

impl<'de, T: TryFrom<u64>, const LEAST: u64> Deserialize<'de> for Amount<T, LEAST> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let amount = match Value::deserialize(source)? {
            Value::Integer(number) => number.try_into().ok(),
            Value::Float(number) if number >= 0.0 && number.fract() == 0.0 => Some(number as u64),
            Value::String(text) => parse_size::parse_size(text).ok(),
            _ => None,
        };
        let rule = || format!("it is a whole number from {LEAST} on, or a size like \"64MiB\"");
        let amount = amount.filter(|amount| *amount >= LEAST).ok_or_else(|| D::Error::custom(rule()))?;
        amount.try_into().map(Self).map_err(|_| D::Error::custom(format_args!("it cannot be as large as {amount}")))
    }
}

/// Declares a type that is read from a string, or else fails with `$rule`.
macro_rules! from_text {
    ($name:ident($type:ty), $rule:literal, $read:expr) => {
        #[derive(Clone)]
        pub(super) struct $name(pub $type);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                let read: fn(&str) -> Option<$type> = $read;
                Value::deserialize(source)?.as_str().and_then(read).map(Self).ok_or_else(|| D::Error::custom($rule))
            }
        }
    };
}

from_text!(Time(Duration), "a time is a string with a unit, like \"2s\" or \"7d\"", |text| humantime::parse_duration(
    text
)
.ok());
from_text!(Range(IpNet), "it is an address, or a range like \"10.0.0.0/8\"", |text| {
    text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse()).ok()
});
from_text!(Signer(String), "a signer is `ed25519:` and 64 hexadecimal digits, as `witcell keygen` prints it", |text| {
    witcell_core::parse_signer(text).ok()
});
from_text!(Tenant(TenantId), "a tenant's id has 1 to 128 bytes and no control characters", |id| TenantId::parse(id)
    .ok());
from_text!(Plugin(PluginId), "a plugin's id is like \"com.example.notes\", in lower case", PluginId::parse);

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&share).then_some(Self(share)).ok_or("a share is from 0 to 1")
    }
}
