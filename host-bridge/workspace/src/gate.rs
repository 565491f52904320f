//! The gate of the workspace API: a call is checked for its grant, validated, run, redacted and recorded.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Semaphore;
use witcell_core::{Caller, ErrorCode, Format, JsonText, Risk, Run, exact_tree, wire};

use super::{langbot, secrets};
use crate::activity::{Audited, UNKNOWN};
use crate::api::{HostExt, WorkspaceQuotas};
use crate::backend::{Availability, availability, backend_of, serve_operation};
use crate::catalogue::{Entry, covers};
use crate::error::{Outcome, WorkspaceError};
use crate::op::Op;
use crate::request::Request;

/// The id under which frames, and workers too, reach it as a service.
pub(crate) const SERVICE: &str = "host.workspace";
const MAX_ARGUMENTS: usize = 2 << 20;

/// A permit for each call that one plugin may have running. Others wait.
struct CallPermits(Arc<Semaphore>);

impl Default for CallPermits {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(4)))
    }
}

pub(crate) struct Gate(pub Caller);

impl Gate {
    /// Returns the envelope in `format`, whatever happens.
    pub async fn call(&self, id: &str, format: Format, arguments: Vec<u8>) -> Vec<u8> {
        let entry = self.0.context().plugin.host().workspace_api().catalogue.get(id);
        let risk = entry.map(|entry| entry.operation.risk);
        let mut audited = Audited::new(self.0.context(), self.0.run(), entry.map_or(UNKNOWN, |_| id), risk);
        let outcome = match self.check_grant(id, entry) {
            Ok(entry) => self.attempt(entry, format, arguments, &mut audited).await,
            Err(denial) => Err(denial),
        };
        audited.finish(outcome.as_ref().map_err(|error| error.code)).await;
        let mut envelope = json!({ "ok": outcome.is_ok() });
        match outcome {
            Ok(result) => {
                envelope["operation"] = json!({ "id": id, "risk": risk, "side_effect": risk != Some(Risk::Read) });
                envelope["result"] = result;
            }
            Err(error) => envelope["error"] = error.redacted(),
        }
        self.0.context().plugin.tenant.offload(move || wire::encode(format, &envelope).expect("it is plain data")).await
    }

    fn check_grant<'a>(&self, id: &str, entry: Option<&'a Arc<Entry>>) -> Outcome<&'a Arc<Entry>> {
        let plugin = &self.0.context().plugin;
        let problem = match (entry, self.0.context().check_open()) {
            _ if plugin.is_disabled() => format!("{} is disabled", plugin.manifest.id),
            (_, Err(expired)) => expired.message().into(),
            (None, _) => plugin.host().workspace_api().catalogue.unknown(id),
            (Some(entry), _) => match plugin.check_grant(id, ErrorCode::PermissionDenied) {
                Ok(()) => return Ok(plugin.check_confirmed().map(|()| entry)?),
                Err(denial) => denial.message().into(),
            },
        };
        Err(WorkspaceError::denied(id, problem))
    }

    async fn attempt(&self, entry: &Arc<Entry>, format: Format, bytes: Vec<u8>, audited: &mut Audited) -> Outcome {
        if bytes.len() > MAX_ARGUMENTS {
            return Err(WorkspaceError::invalid_input(format!("the arguments have at most {MAX_ARGUMENTS} bytes")));
        }
        let (plugin, operation) = (&self.0.context().plugin, &entry.operation);
        // None of this work costs fuel, so a plugin gets only so many threads for it.
        let turn = Arc::new(plugin.state::<CallPermits>().0.clone().acquire_owned().await.expect("never closed"));
        // As a tree, JSON can take 16 times its text.
        let (checked, memory) = (entry.clone(), Arc::new(vec![plugin.tenant.reserve(16 * bytes.len())?].into()));
        let arguments =
            plugin.tenant.offload(move || parse(format, &bytes).and_then(|tree| checked.admit(tree))).await?;
        // It may have waited while the grant was taken away.
        self.check_grant(&operation.id, Some(entry))?;
        audited.begin(&arguments).await?;

        let time_limit =
            match arguments["timeout"].as_f64().filter(|_| Op::parse(&operation.id) == Some(Op::PipelineRun)) {
                Some(seconds) => {
                    let asked = Duration::try_from_secs_f64(seconds).unwrap_or_default();
                    let is_the_hosts = plugin.host().workspace_api().catalogue.handlers.contains_key(&operation.id);
                    if is_the_hosts { asked } else { langbot::run_timeout(asked) }
                }
                None => WorkspaceQuotas::of(&plugin.tenant).workspace_timeout,
            };
        let request = Request { caller: &self.0, ctx: self.0.context(), operation, arguments, memory, turn };
        let unsure =
            if operation.risk == Risk::Read { "" } else { "; it may have taken effect, so check before you repeat it" };
        let broken_off = |reason: &str, problem: String| {
            WorkspaceError::application(format!("{} {problem}{unsure}", operation.id))
                .with_details(json!({ "reason": reason }))
        };
        let mut result = tokio::select! {
            biased;
            served = tokio::time::timeout(time_limit, serve_operation(&request)) => {
                served.map_err(|_| broken_off("timeout", format!("gave no answer within {time_limit:?}")))??
            }
            () = self.0.context().closed() => return Err(broken_off("cancelled", "was cancelled with its session".into())),
        };
        let redact = move || {
            secrets::redact(&mut result);
            result
        };
        Ok(request.blocking(redact).await)
    }

    /// The granted operations, and their number in each domain.
    pub async fn list(&self) -> Value {
        let operations = self.describe(|_| true).await;
        let mut counts = BTreeMap::<_, usize>::new();
        operations.iter().for_each(|operation| *counts.entry(operation["domain"].as_str()).or_default() += 1);
        let domains: Value =
            counts.into_iter().map(|(domain, count)| json!({ "domain": domain, "count": count })).collect();
        json!({ "operations": operations, "domains": domains })
    }

    /// The run's selection, cut down to the grants.
    pub async fn offered(&self) -> Value {
        let selection = self.0.run().map_or(&[][..], Run::selection);
        self.describe(|id| selection.iter().any(|pattern| covers(pattern, id))).await.into()
    }

    async fn describe(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Value> {
        let plugin = &self.0.context().plugin;
        let backend = backend_of(&plugin.tenant).await;
        let usable = plugin.host().workspace_api().catalogue.all().filter(|_| !self.0.context().is_closed());
        let described =
            usable.filter(|operation| plugin.has_grant(&operation.id) && is_wanted(&operation.id)).map(|operation| {
                let mut description = match &backend {
                    Ok(backend) => json!(availability(&plugin.tenant, backend, operation)),
                    Err(cause) => json!(Availability {
                        operation: operation.clone(),
                        backend: "unknown",
                        unavailable: Some(cause.message().into())
                    }),
                };
                (description["domain"], description["available"]) =
                    (operation.domain().into(), description["unavailable"].is_null().into());
                description
            });
        described.collect()
    }
}

fn parse(format: Format, bytes: &[u8]) -> Outcome {
    let tree = match bytes {
        [] => Ok(Value::Null),
        _ => wire::decode::<JsonText>(format, bytes).and_then(|text| exact_tree(text.as_str().as_bytes())),
    };
    tree.map_err(|problem| WorkspaceError::invalid_input(format!("the arguments cannot be read: {problem:.200}")))
}
