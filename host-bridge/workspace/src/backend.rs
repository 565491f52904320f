//! Which backend serves a tenant's operation.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde::Serialize;
use serde_json::{Value, json};
use witcell_core::{Error, ErrorCode, Host, Member, Result, Tenant};

use super::{langbot, local, masks};
use crate::api::{HostExt, WorkspaceApi};
use crate::catalogue::WorkspaceOperation;
use crate::error::{Outcome, WorkspaceError};
use crate::langbot::LangBot;
use crate::op::Op;
use crate::request::Request;

const SETTING: &str = "langbot";

/// An operation, and whether a tenant can use it now.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Availability {
    /// The operation.
    #[serde(flatten)]
    pub operation: WorkspaceOperation,
    /// Who answers for it: `host`, `local` or `langbot`.
    pub backend: &'static str,
    /// Why that backend cannot serve it, if it cannot.
    pub unavailable: Option<String>,
}

/// A tenant has one workspace. Once that is a LangBot, nothing falls back to the local one.
pub(crate) enum Backend {
    Local,
    LangBot(LangBot),
}

pub(crate) async fn backend_of(tenant: &Tenant) -> Result<Backend> {
    let Some(text) = read_setting(tenant).await? else { return Ok(Backend::Local) };
    // Without serde's message, which could quote a secret.
    let damaged = |_| Error::new(ErrorCode::RequestFailed, "the tenant's LangBot setting is damaged");
    serde_json::from_str(&text).map(|account| Backend::LangBot(LangBot(account))).map_err(damaged)
}

pub(crate) fn availability(tenant: &Tenant, backend: &Backend, operation: &WorkspaceOperation) -> Availability {
    const NO_HANDLER: &str = "the host has added it without a handler";
    let op = Op::parse(&operation.id);
    let (backend, unavailable) = match backend {
        _ if tenant.host.workspace_api().catalogue.handlers.contains_key(&operation.id) => ("host", None),
        Backend::Local => ("local", op.map_or(Some(NO_HANDLER), local::lacks).map(str::to_owned)),
        Backend::LangBot(account) => {
            ("langbot", op.map_or(Some(NO_HANDLER), |op| langbot::lacks(account, op)).map(str::to_owned))
        }
    };
    Availability { operation: operation.clone(), backend, unavailable }
}

pub(crate) async fn serve_operation(request: &Request<'_>) -> Outcome {
    let (tenant, id) = (request.tenant(), &request.operation.id);
    if let Some(handler) = tenant.host.workspace_api().catalogue.handlers.get(id) {
        let caller = request.caller.clone();
        let handled = AssertUnwindSafe(async { handler(caller, request.arguments.clone()).await }).catch_unwind();
        return handled.await.unwrap_or_else(|_| Err(WorkspaceError::application("the host's handler panicked")));
    }
    let backend = backend_of(tenant).await?;
    if let Availability { backend, unavailable: Some(reason), .. } = availability(tenant, &backend, request.operation) {
        let details: Value = json!({ "reason": "unavailable", "backend": backend });
        return Err(WorkspaceError::application(format!("{id} cannot be served here: {reason}")).with_details(details));
    }
    backend.serve(&with_skill_text_restored(&backend, request).await?).await
}

impl Backend {
    async fn serve(&self, request: &Request<'_>) -> Outcome {
        match self {
            Self::Local => local::serve(request).await,
            Self::LangBot(account) => langbot::serve(account, request).await,
        }
    }
}

/// A skill's text is read with the credentials in its URLs masked, and must not be written back so.
async fn with_skill_text_restored<'a>(backend: &Backend, request: &Request<'a>) -> Outcome<Request<'a>> {
    let mut restored = request.clone();
    let (reader, given) = match request.op() {
        Op::SkillFileWrite => ("skill.file.read", &mut restored.arguments),
        Op::SkillUpdate => ("skill.get", &mut restored.arguments["data"]),
        _ => return Ok(restored),
    };
    if masks::has_mask(given) {
        let operation = &request.tenant().host.workspace_api().catalogue.get(reader).expect("it is built in").operation;
        let named =
            ["skill_name", "path"].into_iter().filter_map(|name| Some((name, request.arguments.get(name)?.clone())));
        let stored = match backend.serve(&Request { operation, arguments: named.collect(), ..request.clone() }).await {
            Err(absent) if absent.code == "not_found" => return Ok(restored),
            read => read?,
        };
        *given = masks::restored(given, &stored)?;
        masks::check_none_left(given, &stored)?;
    }
    Ok(restored)
}

/// Every operation of the workspace API, in the order of their ids, as this tenant has it.
pub async fn operations(host: &Host) -> Result<Vec<Availability>> {
    let (tenant, backend) = (host.state(), backend_of(host.state()).await?);
    Ok(tenant
        .host
        .capability::<WorkspaceApi>()?
        .catalogue
        .all()
        .map(|operation| availability(tenant, &backend, operation))
        .collect())
}

/// Makes a LangBot this tenant's workspace, or with `None` the local one again, whose data stays
/// meanwhile. The setting is stored with its credentials, which plugins never see.
pub async fn set_langbot(host: &Host, langbot: Option<LangBot>) -> Result<()> {
    host.member().require(Member::MANAGE)?;
    host.member().require("provider_secret.manage")?;
    langbot.iter().try_for_each(LangBot::check)?;
    let text = langbot.map(|langbot| serde_json::to_string(&langbot.0).expect("it is plain data"));
    write_setting(host.state(), text).await
}

/// Begins a setting that is encrypted. One that is not is a JSON object.
const ENCRYPTED: &str = "encrypted:";

pub(crate) async fn read_setting(tenant: &Tenant) -> Result<Option<String>> {
    let stored = tenant.host.capability::<WorkspaceApi>()?.store.setting(&tenant.id, SETTING).await?;
    match stored.as_deref().and_then(|text| text.strip_prefix(ENCRYPTED)) {
        Some(text) => tenant.decrypt(SETTING, text).map(Some).map_err(|error| error.about("LangBot's credentials")),
        None => Ok(stored),
    }
}

pub(crate) async fn write_setting(tenant: &Tenant, mut text: Option<String>) -> Result<()> {
    if let Some(plain) = &text
        && let Some(encrypted) = tenant.encrypt(SETTING, plain).await?
    {
        text = Some(format!("{ENCRYPTED}{encrypted}"));
    }
    tenant.host.capability::<WorkspaceApi>()?.store.set_setting(&tenant.id, SETTING, text).await
}
