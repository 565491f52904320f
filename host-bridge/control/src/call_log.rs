//! Reading the log of failed calls, and of a share of the others.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use witcell_core::ids::PluginId;
use witcell_core::{Error, ErrorCode, ErrorKind, Host, Member, Recording, Result, blocking, invalid_request};

use crate::state::control::Control;
use crate::state::entry::LoggedCall;
use crate::state::writer::flush;
use crate::store::CallFilter;
use crate::time;

const MAX_PAGE: u32 = 10_000;
const MAX_PAGE_BYTES: u64 = 16 << 20;

/// Which logged calls to read. By default they are the latest 100.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallQuery {
    /// Only this plugin's.
    pub plugin_id: Option<String>,
    /// Only those with this request id.
    pub request_id: Option<String>,
    /// Only those that have failed.
    pub failed: bool,
    /// Only those that have ended then or later: a time in RFC 3339, a day in UTC, or a time back from now such as `2d`.
    pub since: Option<String>,
    /// Only those that have ended earlier. The `time` of a page's last call gives the next page.
    pub before: Option<String>,
    /// At most 10,000. A page also ends at 16 MiB.
    pub limit: Option<u32>,
}

fn damaged(_: impl std::error::Error) -> Error {
    Error::new(ErrorCode::RequestFailed, "an entry of the call log is damaged")
}

/// Those of the tenant that `host` acts in, the latest first.
pub async fn calls(host: &Host, query: CallQuery) -> Result<Vec<LoggedCall>> {
    let (control, limit) = (Control::for_viewer(host)?, query.limit.unwrap_or(100));
    if limit > MAX_PAGE {
        return Err(invalid_request(format!("one page has at most {MAX_PAGE} calls")));
    }
    flush(&host.state().host).await;
    let filter = CallFilter {
        plugin: query.plugin_id,
        request_id: query.request_id,
        only_failures: query.failed,
        times: query.since.as_deref().map_or(Ok(0), time::parse)?
            ..query.before.as_deref().map_or(Ok(i64::MAX), time::parse)?,
        now: time::now(),
        limit,
        max_bytes: MAX_PAGE_BYTES,
    };
    let entries = control.store.calls(&host.state().id, filter).await?;
    host.state()
        .offload(move || entries.iter().map(|entry| serde_json::from_str(entry).map_err(damaged)).collect())
        .await
}

/// The file that replays the latest recorded failure with this request id. It holds inputs, so it needs an admin.
pub async fn recording(host: &Host, request_id: &str) -> Result<Vec<u8>> {
    host.member().require(Member::AUDIT)?;
    let (control, tenant) = (Control::for_viewer(host)?, host.state());
    flush(&tenant.host).await;
    let absent = |message: String| invalid_request(message).with_kind(ErrorKind::NotFound);
    let Some((entry, text)) = control.store.recording(&tenant.id, request_id, time::now()).await? else {
        let advice = "failures are recorded where the settings have `record` in `[call_log]`";
        return Err(absent(format!("the log has no recording of a call \"{request_id:.256}\"; {advice}")));
    };
    let (call, file): (LoggedCall, _) =
        (serde_json::from_str(&entry).map_err(damaged)?, STANDARD.decode(text).map_err(damaged)?);
    let component = match PluginId::parse(&call.plugin_id).zip(call.digest) {
        Some((id, digest)) => tenant.component(&id, &digest, &call.worker_id).await?,
        None => None,
    };
    // Without one, it still replays on a plugin that is named.
    let Some(component) = component else { return Ok(file) };
    blocking(move || Recording::complete(&file, component)).await
}
