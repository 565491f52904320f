//! The routes that manage tenants and their tokens.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use witcell::{Account, NewToken, Role, Token};

use super::Member;
use super::reply::{self, Refusal, Reply};
use super::stored_tokens::StoredTokens;

pub async fn own_tenant(member: Member) -> Reply<Json<Value>> {
    let mut answer = json!(member.host.account());
    answer["budget"] = json!(member.host.budget().await?);
    (answer["role"], answer["any_tenant"]) = (json!(member.role), member.is_operator.into());
    Ok(Json(answer))
}

pub async fn tenants(member: Member) -> Reply<Json<Vec<Account>>> {
    member.require_operator()?;
    Ok(Json(member.host.accounts().await?))
}

pub async fn set_tenant(member: Member, Path(id): Path<String>, body: Body) -> Reply<Json<Account>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Changes {
        /// `null` takes it off its plan.
        #[serde(default, deserialize_with = "given")]
        plan: Option<Option<String>>,
        enabled: Option<bool>,
    }
    fn given<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Option<String>>, D::Error> {
        Option::deserialize(source).map(Some)
    }
    member.require_operator()?;
    let ((Changes { plan, enabled }, _memory), host) =
        (reply::read_json(&member.host, body).await?, member.host.tenant(&id)?);
    if let Some(plan) = plan {
        host.set_plan(plan.as_deref()).await?;
    }
    if let Some(enabled) = enabled {
        host.set_tenant_enabled(enabled).await?;
    }
    Ok(Json(host.account()))
}

pub async fn tokens(member: Member) -> Reply<Json<Vec<Token>>> {
    member.require_operator()?;
    Ok(Json(member.host.tokens().await?))
}

pub async fn create_token(member: Member, body: Body) -> Reply<Json<Value>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wanted {
        tenant: Option<String>,
        #[serde(default)]
        any_tenant: bool,
        role: Role,
        #[serde(default)]
        name: String,
        expires_in: Option<String>,
    }
    member.require_operator()?;
    let (Wanted { tenant, any_tenant, role, name, expires_in }, _memory) = reply::read_json(&member.host, body).await?;
    let wrong = |problem| Refusal::new(StatusCode::BAD_REQUEST, problem);
    if tenant.is_some() == any_tenant {
        return Err(wrong("a token needs exactly one of `tenant` and `any_tenant`"));
    }
    let lifetime = expires_in.as_deref().map(humantime::parse_duration).transpose();
    let mut new = NewToken::new(role);
    (new.any_tenant, new.name) = (any_tenant, name);
    new.lifetime = lifetime.map_err(|_| wrong("`expires_in` is a time with a unit, like \"90d\""))?;
    let (secret, token) = member.host.tenant(tenant.as_ref().unwrap_or(&member.tenant))?.create_token(new).await?;
    let mut answer = json!(token);
    answer["token"] = secret.into();
    Ok(Json(answer))
}

pub async fn revoke_token(member: Member, Path(id): Path<String>) -> Reply<Json<Value>> {
    member.require_operator()?;
    reply::found(member.host.revoke_token(&id).await)?;
    StoredTokens::outlast_trust().await;
    Ok(Json(json!({ "ok": true })))
}
