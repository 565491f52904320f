//! The methods of a host.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use witcell::{AuditQuery, Consent, Error, ErrorCode, Host, Package, Plugin, Result, Role};

use super::{Object, done, unknown};
use crate::callback::Callback;
use crate::route::Mailbox;
use crate::task::{Data, Task};
use crate::values::{Source, read};

/// The parameters of all methods. The language's own signatures say which each one takes.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Params {
    id: Option<String>,
    path: Option<PathBuf>,
    bytes: Option<ByteBuf>,
    name: Option<String>,
    grants: Option<Vec<String>>,
    config: Option<BTreeMap<String, Value>>,
    secrets: Option<BTreeMap<String, String>>,
    version: Option<String>,
    signer: Option<String>,
    allow_missing_imports: Option<bool>,
    allow_breaking: Option<bool>,
    role: Option<Role>,
    permission: Option<String>,
    callback: u64,
    plugin_id: Option<String>,
    before: Option<i64>,
    limit: Option<usize>,
}

impl Params {
    fn consent(&mut self) -> Consent {
        let consent = Consent::listing(self.grants.as_deref().unwrap_or_default());
        let consent = self.signer.take().into_iter().fold(consent, Consent::signer);
        let consent = if self.allow_missing_imports == Some(true) { consent.allow_missing_imports() } else { consent };
        let consent = if self.allow_breaking == Some(true) { consent.allow_breaking_changes() } else { consent };
        let consent =
            self.config.take().into_iter().flatten().fold(consent, |all, (key, value)| all.config(key, value));
        self.secrets.take().into_iter().flatten().fold(consent, |all, (name, value)| all.secret(name, value))
    }

    fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    /// With an `id`, the source is a bare component.
    async fn package(&mut self, host: &Host) -> Result<Package> {
        let (path, bytes) = (self.path.take().unwrap_or_default(), self.bytes.take());
        let Some(id) = &self.id else {
            let read = move || bytes.map_or_else(|| Package::read(path), |bytes| Package::from_archive(&bytes));
            return tokio::task::spawn_blocking(read).await.expect("the runtime is never shut down");
        };
        let unreadable =
            |cause| Error::new(ErrorCode::PackageInvalid, format!("cannot read {}: {cause}", path.display()));
        let component = match bytes {
            Some(bytes) => bytes.into_vec(),
            None => tokio::fs::read(&path).await.map_err(unreadable)?,
        };
        host.package_component(id, self.version.as_deref().unwrap_or("0.0.0"), component).await
    }
}

fn opened(plugin: Plugin, background: Arc<Mailbox>) -> Data {
    let (manifest, session) = (plugin.manifest(), plugin.connect());
    let facts = json!({ "id": manifest.id, "version": manifest.version });
    Object::Plugin(plugin, session, background).with(facts)
}

pub(super) fn request(host: Host, background: Arc<Mailbox>, method: &str, params: impl Source) -> Result<Task> {
    let params: Params = read(params)?;
    Ok(match method {
        "tenant" => done(Object::Host(host.tenant(params.id())?, background).with(())),
        "for_member" => {
            let permissions = params.role.map(Role::permissions).unwrap_or_default();
            done(Object::Host(host.for_member(permissions), background).with(()))
        }
        "define" => {
            let callback = Callback { id: params.callback, background };
            host.define(params.id(), params.permission.as_deref(), move |request| callback.serve(request))?;
            done(Data::of(()))
        }
        _ => Task::request(Box::pin(slow(host, background, method.to_owned(), params))),
    })
}

async fn slow(host: Host, background: Arc<Mailbox>, method: String, mut params: Params) -> Result<Data> {
    let (id, consent) = (params.id().to_owned(), params.consent());
    Ok(match &*method {
        "load" => {
            let load = match (params.bytes, params.name) {
                (Some(bytes), Some(name)) => host.load_bytes(&name, bytes.into_vec()),
                (Some(bytes), None) => host.load_bytes(&format!("{:.32x}", Sha256::digest(&bytes)), bytes.into_vec()),
                (None, None) => host.load(params.path.unwrap_or_default()),
                (None, Some(_)) => return Err(Error::new(ErrorCode::InvalidRequest, "only bytes take a `name`")),
            };
            opened(load.consent(consent).await?, background)
        }
        "plugin" => opened(host.plugin(&id).await?, background),
        "check" => Data::of(host.check_with(&params.package(&host).await?, &consent).await?),
        "asks" => Data::of(host.asks(&params.package(&host).await?).await?),
        "asked_limits" => Data::of(params.package(&host).await?.manifest().asked_limits()),
        "install" => Data::of(host.install(&params.package(&host).await?, consent).await?),
        "upgrade" => Data::of(host.upgrade(&params.package(&host).await?, consent).await?),
        "rollback" => Data::of(host.rollback(&id, params.version.as_deref(), consent).await?),
        "installation" => Data::of(host.installation(&id).await?),
        "installations" => Data::of(host.installations().await?),
        "grant" => Data::of(host.grant(&id, consent).await?),
        "revoke" => Data::of(host.revoke(&id, &params.grants.unwrap_or_default()).await?),
        "enable" => Data::of(host.enable(&id).await?),
        "disable" => Data::of(host.disable(&id).await?),
        "uninstall" => host.uninstall(&id).await.map(Data::of)?,
        "purge" => host.purge(&id).await.map(Data::of)?,
        "audit" => {
            let mut query = AuditQuery::default();
            (query.plugin_id, query.before, query.limit) = (params.plugin_id, params.before, params.limit);
            Data::of(host.audit(query).await?)
        }
        "flush" => {
            host.flush().await;
            Data::of(())
        }
        _ => return Err(unknown(&method)),
    })
}
