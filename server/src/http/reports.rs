//! The routes that read usage and the call log.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::IntoResponse;
use serde::Deserialize;
use witcell::{CallQuery, Usage, UsageQuery};

use super::Member;
use super::reply::{self, Reply};

#[derive(Deserialize)]
pub struct Days {
    since: Option<String>,
    #[serde(default)]
    all_tenants: bool,
}

pub async fn usage(member: Member, Query(Days { since, all_tenants }): Query<Days>) -> Reply<Json<Vec<Usage>>> {
    if all_tenants {
        member.require_operator()?;
    }
    let mut query = UsageQuery::default();
    (query.since, query.all_tenants) = (since, all_tenants);
    Ok(Json(member.host.usage(query).await?))
}

#[derive(Deserialize)]
pub struct Search {
    plugin: Option<String>,
    request_id: Option<String>,
    #[serde(default)]
    failed: bool,
    since: Option<String>,
    before: Option<String>,
    limit: Option<u32>,
}

pub async fn calls(member: Member, Query(search): Query<Search>) -> Reply {
    let mut query = CallQuery::default();
    (query.plugin_id, query.request_id, query.failed, query.limit) =
        (search.plugin, search.request_id, search.failed, search.limit);
    (query.since, query.before) = (search.since, search.before);
    // A page may be large, so a tenant reads one at a time.
    let _turn = member.reading.lock().await;
    let calls = member.host.calls(query).await?;
    Ok(member.work_on(calls.len() * (8 << 10), move || Json(calls).into_response()).await)
}

pub async fn recording(member: Member, Path(request_id): Path<String>) -> Reply {
    let _turn = member.reading.lock().await;
    let file = reply::found(member.host.recording(&request_id).await)?;
    Ok(([(header::CONTENT_TYPE, "application/cbor")], file).into_response())
}
