//! Managing installations over HTTP.

use std::collections::BTreeMap;
use std::io::Cursor;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use witcell::{Consent, ErrorKind, Host, Installation, Package};
use zip::ZipArchive;

use super::reply::{self, Refusal, Reply};
use super::{Member, Shared};

/// The largest archive that a package can have.
const MAX_PACKAGE: usize = 288 << 20;

type Answer = Reply<Json<Installation>>;

/// Makes "not installed" a 404.
pub fn about<T>(id: &str, result: witcell::Result<T>) -> Reply<T> {
    result.map_err(|error| if error.kind() == ErrorKind::NotFound { Refusal::absent(id) } else { error.into() })
}

async fn with_package<T>(
    member: Member,
    (body, query): (Body, &Accepting),
    work: impl AsyncFnOnce(Host, Package) -> witcell::Result<T>,
) -> Reply<Json<T>> {
    let _turn = member.uploading.lock().await;
    let bytes = reply::read(&member.host, body, MAX_PACKAGE).await?;
    if let Some(id) = &query.id {
        let _memory = member.host.reserve(3 * bytes.len())?;
        let component = member.work_on(bytes.len(), move || bytes.to_vec()).await;
        let package = member.host.package_component(id, query.version.as_deref().unwrap_or("0.0.0"), component).await?;
        return Ok(Json(work(member.host, package).await?));
    }
    let host = member.host.clone();
    let unpack = move || {
        // For its files, and for a copy of them for the compiler or the store. `Package` refuses a false claim.
        let memory =
            host.reserve(claimed_size(&bytes).filter(|size| *size <= MAX_PACKAGE).map_or(0, |size| 2 * size))?;
        Package::from_archive(&bytes).map(|package| (package, memory))
    };
    let (package, _memory) = member.work_on(MAX_PACKAGE, unpack).await?;
    Ok(Json(work(member.host, package).await?))
}

/// Entry by entry, since the library gives no total for an archive that was written as a stream.
fn claimed_size(archive: &[u8]) -> Option<usize> {
    let mut zip = ZipArchive::new(Cursor::new(archive)).ok()?;
    let sizes = (0..zip.len()).filter_map(|index| Some(zip.by_index_raw(index).ok()?.size()));
    sizes.fold(0, u64::saturating_add).try_into().ok()
}

pub async fn list(Member { host, .. }: Member) -> Reply<Json<Vec<Installation>>> {
    Ok(Json(host.installations().await?))
}

pub async fn get(Member { host, .. }: Member, Path(id): Path<String>) -> Answer {
    host.installation(&id).await?.map(Json).ok_or_else(|| Refusal::absent(&id))
}

pub async fn describe(
    State(server): Shared,
    Member { host, .. }: Member,
    Path(id): Path<String>,
) -> Reply<Json<Value>> {
    Ok(Json(server.plugin(&host, &id, None).await?.describe()))
}

/// What both routes that take a package accept. With an `id`, the body is a bare component.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Accepting {
    id: Option<String>,
    version: Option<String>,
    signer: Option<String>,
    allow_missing_imports: bool,
}

impl Accepting {
    fn add_to(&self, consent: Consent) -> Consent {
        let consent = self.signer.iter().fold(consent, Consent::signer);
        if self.allow_missing_imports { consent.allow_missing_imports() } else { consent }
    }
}

pub async fn check(member: Member, Query(accepting): Query<Accepting>, body: Body) -> Reply<Json<Value>> {
    let consent = accepting.add_to(Consent::default());
    with_package(member, (body, &accepting), async move |host, package| {
        let warnings = host.check_with(&package, &consent).await?;
        let (manifest, asks) = (package.manifest(), host.asks(&package).await?);
        Ok(json!({
            "id": manifest.id, "version": manifest.version, "name": manifest.name, "signer": package.signer(),
            "asks": asks, "limits": manifest.asked_limits(), "warnings": warnings,
        }))
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Installing {
    grant: String,
    config: Option<String>,
    upgrade: bool,
    allow_breaking: bool,
    // Those of `Accepting`. Serde cannot flatten a struct into one that refuses unknown fields.
    id: Option<String>,
    version: Option<String>,
    signer: Option<String>,
    allow_missing_imports: bool,
}

pub async fn install(member: Member, Query(query): Query<Installing>, body: Body) -> Answer {
    let config = query.config.as_deref().map(serde_json::from_str).transpose();
    let config =
        config.map_err(|cause| Refusal::new(StatusCode::BAD_REQUEST, format!("`config` is wrong: {cause}")))?;
    let grants = query.grant.split_terminator(',').map(String::from).collect();
    let consent = Giving { grants, config: config.unwrap_or_default(), ..Giving::default() }.consent();
    let consent = if query.allow_breaking { consent.allow_breaking_changes() } else { consent };
    let Installing { upgrade, id, version, signer, allow_missing_imports, .. } = query;
    let accepting = Accepting { id, version, signer, allow_missing_imports };
    let consent = accepting.add_to(consent);
    with_package(member, (body, &accepting), async move |host, package| match upgrade {
        true => host.upgrade(&package, consent).await,
        false => host.install(&package, consent).await,
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Returning {
    version: Option<String>,
    grant: String,
}

pub async fn rollback(Member { host, .. }: Member, Path(id): Path<String>, Query(query): Query<Returning>) -> Answer {
    let consent = Consent::listing(&Vec::from_iter(query.grant.split_terminator(',')));
    about(&id, host.rollback(&id, query.version.as_deref(), consent).await).map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Giving {
    grants: Vec<String>,
    config: BTreeMap<String, Value>,
    secrets: BTreeMap<String, String>,
}

impl Giving {
    fn consent(self) -> Consent {
        let consent =
            self.config.into_iter().fold(Consent::listing(&self.grants), |it, (key, value)| it.config(key, value));
        self.secrets.into_iter().fold(consent, |it, (name, value)| it.secret(name, value))
    }
}

pub async fn grant(Member { host, .. }: Member, Path(id): Path<String>, body: Body) -> Answer {
    let (giving, _memory) = reply::read_json::<Giving>(&host, body).await?;
    about(&id, host.grant(&id, giving.consent()).await).map(Json)
}

pub async fn revoke(Member { host, .. }: Member, Path(id): Path<String>, body: Body) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Taking {
        grants: Vec<String>,
    }
    let (Taking { grants }, _memory) = reply::read_json(&host, body).await?;
    about(&id, host.revoke(&id, &grants).await).map(Json)
}

pub async fn enable(Member { host, .. }: Member, Path(id): Path<String>) -> Answer {
    about(&id, host.enable(&id).await).map(Json)
}

pub async fn disable(Member { host, .. }: Member, Path(id): Path<String>) -> Answer {
    about(&id, host.disable(&id).await).map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Removing {
    purge: bool,
}

pub async fn remove(
    Member { host, .. }: Member,
    Path(id): Path<String>,
    Query(query): Query<Removing>,
) -> Reply<Json<Value>> {
    let removed = if query.purge { host.purge(&id).await } else { host.uninstall(&id).await };
    about(&id, removed).map(|()| Json(json!({ "ok": true })))
}
