//! Running a case, in a host and a home of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail};
use base64::Engine;
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;
use witcell::{AuditQuery, Bridge, Format, Host, HostBuilder, Outgoing, Package, Receipt};

use super::mocks::Mocks;
use super::script::Script;
use super::{Case, Suite, check};
use crate::state::State;
use crate::target::{self};
use crate::terminal;

pub struct Runner<'a> {
    suite: &'a Suite,
    state: &'a State,
    pub package: Package,
}

pub struct Ran {
    /// None if it has passed.
    pub problems: Vec<String>,
    /// Of the case's own calls.
    pub receipts: Vec<Receipt>,
    /// Each call with its worker, those that the calls made included.
    pub calls: Vec<(String, Receipt)>,
    pub fetched: Vec<Url>,
    pub workspace_operations: Vec<String>,
}

impl<'a> Runner<'a> {
    pub fn new(suite: &'a Suite, state: &'a State) -> anyhow::Result<Self> {
        Ok(Self { suite, state, package: Package::read(&suite.dir)? })
    }

    pub async fn run(&self, case: &Case, configure: impl FnOnce(HostBuilder) -> HostBuilder) -> anyhow::Result<Ran> {
        self.attempt(case, configure).await.with_context(|| format!("cannot set up the case {:?}", case.name()))
    }

    async fn attempt(&self, case: &Case, configure: impl FnOnce(HostBuilder) -> HostBuilder) -> anyhow::Result<Ran> {
        let ((_home, builder), calls) = (self.state.throwaway()?, Arc::new(Mutex::new(Vec::new())));
        let (script, builder) = Script::install(case, configure(builder));
        let mocks = Mocks::new(&case.host);
        let builder = case
            .defined
            .iter()
            .fold(builder, |host, (name, permission)| Mocks::define(&mocks, host, name, permission.as_deref()));
        let builder = self.state.providing.for_the_rest(builder, |host, rest| Mocks::define(&mocks, host, rest, None));
        let heard = calls.clone();
        let builder = builder.grant_hint(|grant, _| format!("add {grant} to the case's `grants`"));
        let host = builder
            .on_call(move |call| heard.lock().push((call.worker_id.into(), call.receipt.clone())))
            .build()
            .await?;
        let mut keeper = terminal::step(&target::compiling(&self.suite.dir), Keeper::open(&host, self)).await?;
        for (name, path) in &case.blobs {
            let path = self.suite.file().with_file_name("").join(path);
            let id = keeper.upload(&path).await.with_context(|| format!("cannot store {}", path.display()))?;
            keeper.known.insert(format!("blob:{name}"), id);
        }
        for (key, value) in &case.storage {
            keeper.ask("storage.set", json!({ "key": key, "value": keeper.fill_in(value) })).await?;
        }

        let consent = case
            .config
            .iter()
            .fold(witcell::Consent::listing(&case.grants), |it, (key, value)| it.config(key, value.clone()));
        let plugin = host.load(&self.suite.dir).package(self.package.clone()).consent(consent).await?;
        let emitted = Arc::new(witcell::EventCollector::new(&host)?);
        let session = plugin.session().shell(emitted.clone()).open()?;
        let (mut unmet, mut receipts) = (Vec::new(), Vec::new());
        for (position, step) in case.calls.iter().enumerate() {
            let call = step.worker.as_deref().into_iter().fold(session.call(&step.operation), witcell::Call::worker);
            let call = step.policy.as_deref().into_iter().fold(call, witcell::Call::policy);
            let outcome = call.value(&keeper.fill_in(&step.input)).await;
            step.output
                .iter()
                .zip(&outcome.result)
                .for_each(|(expected, output)| keeper.name_handles(expected, output));
            let mut found = step.check(&outcome, |expected| keeper.fill_in(expected));
            let events = serde_json::to_value(emitted.take())?;
            let expected = step.events.as_ref().map(|expected| keeper.fill_in(&json!(expected)));
            found.extend(expected.and_then(|expected| check::difference("the list of events", &expected, &events)));
            found.extend(keeper.differences(&step.stored).await?);
            let place = format!("call {}, {}: ", position + 1, step.operation);
            unmet.extend(
                found.into_iter().map(|problem| if case.calls.len() > 1 { place.clone() + &problem } else { problem }),
            );
            receipts.push(outcome.receipt);
        }
        unmet.extend(keeper.differences(&case.stored).await?);
        let problems = script.lock().problems().chain(mocks.lock().problems()).chain(unmet).collect();
        let audited =
            host.audit(AuditQuery::default()).await?.into_iter().filter(|entry| entry.outcome != "permission_denied");
        host.flush().await;
        let (calls, fetched) = (calls.lock().clone(), script.lock().fetched.clone());
        Ok(Ran { problems, receipts, calls, fetched, workspace_operations: audited.map(|it| it.operation).collect() })
    }
}

/// Reads and writes the plugin's storage, whatever the case grants.
struct Keeper {
    bridge: Bridge,
    outgoing: Outgoing,
    /// The ids of blobs and the handles, by the string that stands for each.
    known: BTreeMap<String, Value>,
}

impl Keeper {
    async fn open(host: &Host, runner: &Runner<'_>) -> anyhow::Result<Self> {
        let plugin = host
            .load(&runner.suite.dir)
            .package(runner.package.clone())
            .grant("storage.kv")
            .grant("storage.blob")
            .await?;
        let (bridge, outgoing) = plugin.session().bridge(Format::Json)?;
        let mut keeper = Self { bridge, outgoing, known: BTreeMap::new() };
        keeper.ask("bridge.ready", Value::Null).await?;
        Ok(keeper)
    }

    async fn ask(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.bridge.receive(json!({ "id": 1, "method": method, "params": params }).to_string().as_bytes());
        let mut answer: Value = serde_json::from_slice(&self.outgoing.next().await.context("the session has ended")?)?;
        if let Some(message) = answer["error"]["message"].as_str() {
            bail!("{message}");
        }
        Ok(answer["result"].take())
    }

    /// Where an expected output has a new `handle:NAME`, that stands from now on for the string in its place.
    fn name_handles(&mut self, expected: &Value, actual: &Value) {
        match (expected, actual) {
            (Value::String(name), Value::String(_)) if name.starts_with("handle:") => {
                self.known.entry(name.clone()).or_insert_with(|| actual.clone());
            }
            (Value::Array(expected), Value::Array(actual)) => {
                expected.iter().zip(actual).for_each(|(expected, actual)| self.name_handles(expected, actual));
            }
            (Value::Object(fields), _) => {
                fields.iter().for_each(|(name, field)| self.name_handles(field, &actual[name]))
            }
            _ => {}
        }
    }

    fn fill_in(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.known.get(text).unwrap_or(value).clone(),
            Value::Array(items) => items.iter().map(|item| self.fill_in(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), self.fill_in(field))).collect(),
            _ => value.clone(),
        }
    }

    async fn differences(&mut self, expected: &BTreeMap<String, Value>) -> anyhow::Result<Vec<String>> {
        let mut found = Vec::new();
        for (key, expected) in expected {
            let actual = self.ask("storage.get", json!({ "key": key })).await?;
            found.extend(check::difference(&format!("the stored {key:?}"), &self.fill_in(expected), &actual));
        }
        Ok(found)
    }

    /// Returns the blob's id.
    async fn upload(&mut self, path: &std::path::Path) -> anyhow::Result<Value> {
        let file = witcell::File::open(path).await?;
        let upload =
            self.ask("storage.blob_begin", json!({ "filename": file.name, "media_type": file.media_type })).await?;
        let data = base64::engine::general_purpose::STANDARD.encode(std::fs::read(path)?);
        self.ask("storage.blob_chunk", json!({ "upload_id": upload["upload_id"], "data": data })).await?;
        Ok(self.ask("storage.blob_commit", upload).await?["blob_id"].take())
    }
}
