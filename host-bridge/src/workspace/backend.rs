//! Which backend serves a tenant's operation.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde::Serialize;
use serde_json::{Value, json};

use super::langbot::{self, LangBot};
use super::member::MANAGE;
use super::{Outcome, Request, WorkspaceError, WorkspaceOperation, local, masks};
use crate::host::Tenant;
use crate::{Caller, Error, ErrorCode, Host, Result};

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
pub(super) enum Backend {
    Local,
    LangBot(LangBot),
}

impl Tenant {
    pub(super) async fn backend(&self) -> Result<Backend> {
        let Some(text) = self.shared.store.setting(&self.id, SETTING).await? else { return Ok(Backend::Local) };
        // Without serde's message, which could quote a secret.
        let damaged = |_| Error::new(ErrorCode::RequestFailed, "the tenant's LangBot setting is damaged");
        serde_json::from_str(&text).map(|account| Backend::LangBot(LangBot(account))).map_err(damaged)
    }

    pub(super) fn availability(&self, backend: &Backend, operation: &WorkspaceOperation) -> Availability {
        let (backend, unavailable) = match backend {
            _ if self.shared.settings.catalogue.handlers.contains_key(&operation.id) => ("host", None),
            Backend::Local => ("local", local::lacks(&operation.id).map(str::to_owned)),
            Backend::LangBot(account) => ("langbot", langbot::lacks(account, &operation.id).map(str::to_owned)),
        };
        Availability { operation: operation.clone(), backend, unavailable }
    }
}

pub(super) async fn serve(request: &Request<'_>) -> Outcome {
    let (tenant, id) = (request.tenant(), &request.operation.id);
    if let Some(handler) = tenant.shared.settings.catalogue.handlers.get(id) {
        let caller = Caller { ctx: request.ctx.clone(), run: request.run.cloned() };
        let handled = AssertUnwindSafe(async { handler(caller, request.arguments.clone()).await }).catch_unwind();
        return handled.await.unwrap_or_else(|_| Err(WorkspaceError::application("the host's handler panicked")));
    }
    let backend = tenant.backend().await?;
    if let Availability { backend, unavailable: Some(reason), .. } = tenant.availability(&backend, request.operation) {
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
    let (reader, given) = match request.operation.id.as_str() {
        "skill.file.write" => ("skill.file.read", &mut restored.arguments),
        "skill.update" => ("skill.get", &mut restored.arguments["data"]),
        _ => return Ok(restored),
    };
    if masks::has_mask(given) {
        let operation = &request.tenant().shared.settings.catalogue.get(reader).expect("it is built in").operation;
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

impl Host {
    /// Every operation of the workspace API, in the order of their ids, as this tenant has it.
    pub async fn workspace_operations(&self) -> Result<Vec<Availability>> {
        let (tenant, backend) = (&self.tenant, self.tenant.backend().await?);
        Ok(tenant.shared.settings.catalogue.all().map(|operation| tenant.availability(&backend, operation)).collect())
    }

    /// Makes a LangBot this tenant's workspace, or with `None` the local one again, whose data stays
    /// meanwhile. The setting is stored with its credentials, which plugins never see.
    pub async fn set_langbot(&self, langbot: Option<LangBot>) -> Result<()> {
        self.member.require(MANAGE)?;
        self.member.require("provider_secret.manage")?;
        langbot.iter().try_for_each(LangBot::check)?;
        let text = langbot.map(|langbot| serde_json::to_string(&langbot.0).expect("it is plain data"));
        self.tenant.shared.store.set_setting(&self.tenant.id, SETTING, text).await
    }
}
