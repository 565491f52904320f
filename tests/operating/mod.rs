//! What an operator does: plans, tokens, upgrades, usage, call logs, schedules, keys and TLS.

mod call_log;
mod guide;
mod keys;
mod nodes;
mod plans;
mod schedules;
mod server;
mod upgrades;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::Value;
use tokio::sync::Semaphore;
use witcell::{CallQuery, Consent, Host, HostBuilder, LoggedCall, Outcome, Package, Settings, Usage, UsageQuery};

use crate::support::{Lab, eventually, wat};

const ID: &str = "test.plugin";

/// The plugin `test.plugin` at the version `NUMBER.0.0`. Its operations return that number: `version` at once, and `wait`
/// after it has called `import`, which takes nanoseconds.
fn versioned_with(lab: &Lab, number: u32, (interface, function): (&str, &str), rest: &str) -> PathBuf {
    let component = format!(
        r#"(component
            (import "{interface}" (instance $host (export "{function}" (func (param "nanoseconds" u64)))))
            (core func $wait (canon lower (func $host "{function}")))
            (core module $m (import "" "wait" (func $wait (param i64)))
                (func (export "version") (result i32) i32.const {number})
                (func (export "wait") (result i32) (call $wait (i64.const 20000000)) i32.const {number}))
            (core instance $i (instantiate $m (with "" (instance (export "wait" (func $wait))))))
            (func (export "version") (result u32) (canon lift (core func $i "version")))
            (func (export "wait") (result u32) (canon lift (core func $i "wait"))))"#
    );
    let folder = lab.plugin(&lab.write("versioned.wat", component), rest);
    edit(&folder.join("plugin.toml"), "1.0.0", &format!("{number}.0.0"));
    folder
}

/// Its `wait` sleeps for 20 ms.
fn sleepy(lab: &Lab, number: u32, rest: &str) -> PathBuf {
    versioned_with(lab, number, ("witcell:host/clock@1.0.0", "sleep"), rest)
}

/// Its `wait` goes on when a [`Gate`] lets it.
fn gated(lab: &Lab, number: u32, rest: &str) -> Package {
    Package::read(versioned_with(lab, number, ("test:gate/gate", "wait"), rest)).unwrap()
}

fn edit(path: &std::path::Path, old: &str, new: &str) {
    std::fs::write(path, std::fs::read_to_string(path).unwrap().replace(old, new)).unwrap();
}

struct Gate {
    arrived: AtomicUsize,
    passes: Semaphore,
}

impl Gate {
    fn new() -> Arc<Self> {
        Arc::new(Self { arrived: 0.into(), passes: Semaphore::new(0) })
    }

    async fn host(self: &Arc<Self>, builder: HostBuilder) -> Host {
        let gate = self.clone();
        let wait = move |request: witcell::HostRequest| {
            let gate = gate.clone();
            async move {
                gate.arrived.fetch_add(1, SeqCst);
                gate.passes.acquire().await.unwrap().forget();
                Ok(request.answer(&Value::Null))
            }
        };
        builder.define("test:gate/gate", None, wait).build().await.unwrap()
    }

    async fn until_arrived(&self, count: usize) {
        eventually(async || self.arrived.load(SeqCst) == count).await;
    }
}

fn settings(text: &str) -> Settings {
    Settings::parse(text).unwrap()
}

/// A host with the hostile guest installed. `rest` continues its worker's table.
async fn hostile(lab: &Lab, text: &str, rest: &str) -> Host {
    let host = lab.builder().settings(settings(text)).build().await.unwrap();
    host.install(&Package::read(lab.plugin(&wat("hostile"), rest)).unwrap(), Consent::default().all()).await.unwrap();
    host
}

async fn call(host: &Host, operation: &str, input: Value) -> Outcome<Value> {
    crate::support::call(&host.plugin(ID).await.unwrap().connect(), operation, input).await
}

/// Over all days, since a test may run at midnight.
async fn total(host: &Host) -> Usage {
    let mut total = Usage::default();
    host.usage(UsageQuery::default()).await.unwrap().iter().for_each(|usage| total.add(usage));
    total
}

async fn logged(host: &Host, choose: impl FnOnce(&mut CallQuery)) -> Vec<LoggedCall> {
    let mut query = CallQuery::default();
    choose(&mut query);
    host.calls(query).await.unwrap()
}
