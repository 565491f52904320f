//! A host's methods for its operator.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use witcell::{CallQuery, Host, NewToken, Result, Role, Settings, UsageQuery};

use super::unknown;
use crate::settings::{self, Time};
use crate::task::{Data, Task};
use crate::values::{Source, read};

/// The language's own signatures say which each method takes.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Params {
    id: Option<String>,
    path: Option<PathBuf>,
    keys: Option<String>,
    plan: Option<String>,
    enabled: Option<bool>,
    role: Option<Role>,
    any_tenant: Option<bool>,
    name: Option<String>,
    lifetime: Option<Time>,
    since: Option<String>,
    before: Option<String>,
    all_tenants: Option<bool>,
    plugin_id: Option<String>,
    request_id: Option<String>,
    failed: Option<bool>,
    limit: Option<u32>,
}

pub(super) fn request<S: Source>(host: Host, method: &str, params: S) -> Result<Task> {
    Ok(Task::request(Box::pin(run(host, method.to_owned(), read(params)?, S::TIME_UNIT))))
}

async fn run(host: Host, method: String, params: Params, unit: Duration) -> Result<Data> {
    let id = params.id.unwrap_or_default();
    Ok(match &*method {
        "reload" => {
            let read = tokio::task::spawn_blocking(|| Settings::read(params.path.unwrap_or_default()));
            host.reload(&read.await.expect("the runtime is never shut down")?).await.map(Data::of)?
        }
        "set_keys" => host.set_keys(settings::keys(&params.keys.unwrap_or_default())?).await.map(Data::of)?,
        "accounts" => Data::of(host.accounts().await?),
        "set_plan" => Data::of(host.set_plan(params.plan.as_deref()).await?),
        "set_tenant_enabled" => Data::of(host.set_tenant_enabled(params.enabled == Some(true)).await?),
        "create_token" => {
            let mut new = NewToken::new(params.role.unwrap_or(Role::Viewer));
            (new.any_tenant, new.name) = (params.any_tenant == Some(true), params.name.unwrap_or_default());
            new.lifetime = params.lifetime.map(|time| time.of(unit));
            let (secret, token) = host.create_token(new).await?;
            let mut created = json!(token);
            created["token"] = secret.into();
            Data::of(created)
        }
        "tokens" => Data::of(host.tokens().await?),
        "find_token" => Data::of(host.find_token(&id).await?),
        "revoke_token" => host.revoke_token(&id).await.map(Data::of)?,
        "usage" => {
            let mut query = UsageQuery::default();
            (query.since, query.all_tenants) = (params.since, params.all_tenants == Some(true));
            Data::of(host.usage(query).await?)
        }
        "budget" => Data::of(host.budget().await?),
        "calls" => {
            let mut query = CallQuery::default();
            (query.plugin_id, query.request_id, query.failed) =
                (params.plugin_id, params.request_id, params.failed == Some(true));
            (query.since, query.before, query.limit) = (params.since, params.before, params.limit);
            Data::of(host.calls(query).await?)
        }
        "recording" => Data { bytes: Some(host.recording(&id).await?.into()), ..Data::of(()) },
        "run_schedules" => host.run_schedules(std::future::pending()).await.map(Data::of)?,
        _ => return Err(unknown(&method)),
    })
}
