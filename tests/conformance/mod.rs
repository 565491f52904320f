//! The Bridge's methods: allowed, denied and at their limits. Every case runs through a
//! real guest's imports, through JSON frames and through CBOR frames.

mod fetch;
mod session;
mod shell;
mod storage;
mod workers;

use std::sync::Arc;

use witcell::{Consent, HostBuilder, Plugin, Quotas, SessionBuilder};

use crate::support::Lab;
use crate::support::client::{Client, Door};
use crate::support::desk::Desk;

const MANIFEST: &str = r#"
provides = { "test.relay" = "relay" }
mode = "pooled"

[permissions]
optional = ["storage.kv", "storage.blob", "files.dialog", "net.fetch", "ui.open_external", "test.echo"]
hosts = ["127.0.0.1", "localhost"]

[[contributions.workspaces]]
id = "desk"
title = { en = "Desk", zh-CN = "书桌" }
allowed_placements = ["replace_both", "replace_editor"]

[i18n]
default = "en"
locales = [{ locale = "en" }, { locale = "zh-CN", ui_catalog = "payload/i18n/zh-CN.json" }]
"#;

/// A plugin in a host of its own.
struct Bench {
    _lab: Lab,
    door: Door,
    plugin: Plugin,
    desk: Arc<Desk>,
}

impl Bench {
    /// With all that the plugin declares.
    async fn new(door: Door) -> Self {
        Self::with(door, Consent::default().all(), "", |host| host).await
    }

    async fn with_quotas(door: Door, change: impl FnOnce(&mut Quotas)) -> Self {
        let mut quotas = Quotas::default();
        change(&mut quotas);
        Self::with(door, Consent::default().all(), "", |host| host.quotas(quotas)).await
    }

    async fn with(
        door: Door,
        consent: Consent,
        more: &str,
        configure: impl FnOnce(HostBuilder) -> HostBuilder,
    ) -> Self {
        let lab = Lab::new();
        let folder = lab.door_plugin("test.plugin", &format!("{MANIFEST}{more}"));
        std::fs::create_dir(folder.join("payload/i18n")).unwrap();
        std::fs::write(folder.join("payload/i18n/zh-CN.json"), r#"{"locale": "zh-CN", "messages": {"run": "开始"}}"#)
            .unwrap();
        let host =
            lab.builder().allow_addresses(|address| address.is_loopback()).service("test.echo", "test.echo", echo);
        let plugin = configure(host).build().await.unwrap().load(folder).consent(consent).await.unwrap();
        Self { _lab: lab, door, plugin, desk: Arc::default() }
    }

    fn session(&self) -> SessionBuilder {
        self.plugin.session().workspace("desk").shell(self.desk.clone())
    }

    async fn client(&self) -> Client {
        Client::open(self.session(), self.door).await
    }
}

async fn echo(
    caller: witcell::Caller,
    method: String,
    params: witcell::JsonText,
) -> witcell::Result<witcell::JsonText> {
    match method.as_str() {
        "fail" => Err(witcell::Error::new(witcell::ErrorCode::RequestFailed, "as asked")),
        _ => Ok(serde_json::json!([caller.plugin_id(), method, params]).into()),
    }
}
