//! The settings of a host and the options of a call, as a language gives them.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use witcell::{Bounds, Call, Compiler, Error, ErrorCode, Executor, Host, HostBuilder, Keys, Limits, Quotas, Result};

use crate::values::{Source, read};

/// A count or a size: a whole number, also as a float such as `1e9`, or text such as `64MiB`.
#[derive(Clone, Copy)]
struct Amount(u64);

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(Self(0))
    }
}

impl Visitor<'_> for Amount {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number that is not negative, or a size such as \"64MiB\"")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self, E> {
        let is_whole = number >= 0.0 && number.fract() == 0.0;
        is_whole.then_some(Self(number as u64)).ok_or_else(|| E::invalid_value(Unexpected::Float(number), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        parse_size::parse_size(text).map(Self).map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// In the language's own unit. Infinity is as long as can be.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Time(f64);

impl TryFrom<f64> for Time {
    type Error = String;

    fn try_from(time: f64) -> Result<Self, String> {
        (time >= 0.0).then_some(Self(time)).ok_or_else(|| format!("a time cannot be {time}"))
    }
}

impl Time {
    pub(crate) fn of(self, unit: Duration) -> Duration {
        Duration::try_from_secs_f64(self.0 * unit.as_secs_f64()).unwrap_or(Duration::MAX)
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidRequest, message)
}

/// Declares a struct with the same fields as one of Witcell's, each of which may be left out.
macro_rules! changes {
    ($name:ident for $whole:ty { $($amount:ident),*; $($time:ident),* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a map")]
        struct $name {
            $($amount: Option<Amount>,)*
            $($time: Option<Time>,)*
        }

        impl $name {
            fn complete(self, _unit: Duration) -> Result<$whole> {
                let mut whole = <$whole>::default();
                $(if let Some(Amount(amount)) = self.$amount {
                    let too_large = |_| invalid(format!("`{}` cannot be as large as {amount}", stringify!($amount)));
                    whole.$amount = amount.try_into().map_err(too_large)?;
                })*
                $(whole.$time = self.$time.map_or(whole.$time, |time| time.of(_unit));)*
                Ok(whole)
            }
        }
    };
}

changes!(LimitChanges for Limits { fuel, memory; timeout });
changes!(BoundChanges for Bounds {
    instances, worker_instances, tenant_instances, tenant_memory, tenant_calls, start_fuel, input, output, logs,
    waiting_calls, waiting_bytes, finished_calls, handles, component, stack;
});
changes!(QuotaChanges for Quotas {
    kv_key, kv_value, kv_total, blob, blob_total, blob_count, fetch_body, fetch_redirects, snapshot, publish_rate,
    trigger_rate, audit_rows, workspace_records, knowledge_total, skills_total, loaded_total, installations, storage_total;
    fetch_timeout, workspace_timeout
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
struct Settings {
    home: Option<PathBuf>,
    cache: Option<PathBuf>,
    store: Option<String>,
    blobs: Option<String>,
    /// The operator's file.
    settings: Option<PathBuf>,
    keys: Option<String>,
    limits: Option<LimitChanges>,
    ceilings: Option<LimitChanges>,
    bounds: Option<BoundChanges>,
    quotas: Option<QuotaChanges>,
    permissions: Option<Vec<String>>,
    trusted_signers: Option<Vec<String>>,
    allow_addresses: Option<Vec<String>>,
    /// Folders of the host's, by their path in a guest.
    mounts: Option<BTreeMap<String, PathBuf>>,
    env: Option<BTreeMap<String, String>>,
    dedicated_threads: Option<NonZeroUsize>,
    record: Option<Amount>,
    wasi_0_3: Option<bool>,
    compiler: Option<Child>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
struct Child {
    program: PathBuf,
    args: Vec<String>,
    timeout: Option<Time>,
    memory: Option<Amount>,
}

pub(crate) fn host<S: Source>(settings: S) -> Result<HostBuilder> {
    let (settings, unit): (Settings, _) = (read(settings)?, S::TIME_UNIT);
    let mut host = folder("home", settings.home)?.map_or_else(Host::in_memory, Host::builder);
    host = folder("cache", settings.cache)?.into_iter().fold(host, HostBuilder::cache);
    host = settings.store.into_iter().fold(host, HostBuilder::store);
    host = settings.blobs.into_iter().fold(host, HostBuilder::blobs);
    host = settings.settings.map(witcell::Settings::read).transpose()?.into_iter().fold(host, HostBuilder::settings);
    host = settings.keys.as_deref().map(keys).transpose()?.into_iter().fold(host, HostBuilder::keys);
    host = settings.permissions.into_iter().flatten().fold(host, HostBuilder::permission);
    host = settings.trusted_signers.into_iter().fold(host, HostBuilder::trusted_signers);
    host = settings.mounts.into_iter().flatten().fold(host, |host, (path, folder)| host.mount(folder, path));
    host = settings.env.into_iter().flatten().fold(host, |host, (name, value)| host.env(name, value));
    host = settings.dedicated_threads.map(Executor::Dedicated).into_iter().fold(host, HostBuilder::executor);
    host = settings.record.map(|bytes| bytes.0 as usize).into_iter().fold(host, HostBuilder::record);
    host = settings.wasi_0_3.into_iter().fold(host, HostBuilder::wasi_0_3);
    if let Some(limits) = settings.limits {
        host = host.limits(limits.complete(unit)?);
    }
    if let Some(ceilings) = settings.ceilings {
        host = host.ceilings(ceilings.complete(unit)?);
    }
    if let Some(bounds) = settings.bounds {
        host = host.bounds(bounds.complete(unit)?);
    }
    if let Some(quotas) = settings.quotas {
        host = host.quotas(quotas.complete(unit)?);
    }
    if let Some(Child { program, args, timeout, memory }) = settings.compiler {
        let compiler = timeout.map(|time| time.of(unit)).into_iter().fold(Compiler::new(program), Compiler::timeout);
        host = host.compiler(memory.map(|bytes| bytes.0).into_iter().fold(compiler, Compiler::memory).args(args));
    }
    let ranges: Vec<_> = settings.allow_addresses.iter().flatten().map(|text| range(text)).collect::<Result<_>>()?;
    Ok(host.allow_addresses(move |address| ranges.iter().any(|range| range.contains(&address))))
}

/// Absolute, since the process may change its folder later. An empty path, as from an unset variable, is refused.
fn folder(name: &str, path: Option<PathBuf>) -> Result<Option<PathBuf>> {
    path.map(std::path::absolute).transpose().map_err(|cause| invalid(format!("`{name}`: {cause}")))
}

pub(crate) fn keys(text: &str) -> Result<Keys> {
    Keys::parse(text).map_err(|error| error.about("`keys`"))
}

fn range(text: &str) -> Result<IpNet> {
    let range = text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse());
    range
        .map_err(|_| invalid(format!("`allow_addresses`: {text:.100?} is no address, and no range such as 10.0.0.0/8")))
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
pub(crate) struct CallOptions {
    worker: Option<String>,
    policy: Option<String>,
    fuel: Option<Amount>,
    timeout: Option<Time>,
    memory: Option<Amount>,
    #[serde(skip)]
    unit: Duration,
}

impl CallOptions {
    pub fn read<S: Source>(options: Option<S>) -> Result<Self> {
        Ok(Self { unit: S::TIME_UNIT, ..options.map(read).transpose()?.unwrap_or_default() })
    }

    #[inline]
    pub fn apply<'a>(&'a self, mut call: Call<'a>) -> Call<'a> {
        if let Some(worker) = &self.worker {
            call = call.worker(worker);
        }
        if let Some(policy) = &self.policy {
            call = call.policy(policy);
        }
        if let Some(Amount(fuel)) = self.fuel {
            call = call.fuel(fuel);
        }
        if let Some(timeout) = self.timeout {
            call = call.timeout(timeout.of(self.unit));
        }
        if let Some(Amount(memory)) = self.memory {
            call = call.memory(memory);
        }
        call
    }
}
