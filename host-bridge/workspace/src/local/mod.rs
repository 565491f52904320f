//! The local workspace: a tenant's records, knowledge and skills in the host's own store.

mod knowledge;
mod monitoring;
mod passages;
mod pipelines;
mod plugins;
mod records;
mod references;
pub(crate) mod set;
mod skills;

use witcell_core::Result;

use crate::error::Outcome;
use crate::kinds::{Kind, PROVIDER};
use crate::request::Request;

enum Part {
    Records,
    Pipelines,
    Knowledge,
    Skills,
    Plugins,
    Monitoring,
}

/// The part that serves an operation, or why none can.
fn part(id: &str) -> Result<Part, &'static str> {
    const NO_MODELS: &str = "the local workspace calls no models, so it needs the LangBot backend";
    const NO_CHAT: &str = "the local workspace reaches no chat platform, so it needs the LangBot backend";
    const NO_RUNNER: &str = "the local workspace runs no agents or pipelines, so it needs the LangBot backend";
    let parts: Vec<_> = id.split('.').collect();
    Ok(match (Kind::of(id).map(|(_, verb)| verb), &parts[..]) {
        (Some("create" | "get" | "list" | "update" | "delete" | "list_by_provider" | "models.count"), _)
        | (_, ["model", "llm", "default" | "starred", _]) => Part::Records,
        (_, ["pipeline", "copy" | "defaults" | "extensions", ..]) => Part::Pipelines,
        (_, ["knowledge", ..]) => Part::Knowledge,
        (_, ["plugin" | "skill", "github", _]) => {
            return Err("the local workspace does not go to GitHub, so it needs the LangBot backend");
        }
        (_, ["plugin", "debug_info"]) => {
            return Err("only LangBot's own plugins have one, so it needs the LangBot backend");
        }
        (_, ["skill", ..]) => Part::Skills,
        (_, ["plugin" | "extension" | "tool", ..]) => Part::Plugins,
        (
            _,
            ["stats", _]
            | ["agent", "runs", _]
            | ["monitoring", "execution", _]
            | ["monitoring", "session", "analysis"],
        )
        | (_, ["monitoring", "errors" | "executions" | "inflight" | "overview" | "sessions" | "tool_calls"]) => {
            Part::Monitoring
        }
        (_, ["model" | "provider" | "requester", ..] | ["monitoring", "embedding_calls" | "llm_calls" | "tokens"]) => {
            return Err(NO_MODELS);
        }
        (_, ["mcp", ..]) => {
            return Err("the local workspace connects to no MCP servers, so it needs the LangBot backend");
        }
        (_, ["agent", _] | ["pipeline", _]) => return Err(NO_RUNNER),
        _ => return Err(NO_CHAT),
    })
}

pub(crate) fn lacks(id: &str) -> Option<&'static str> {
    part(id).err()
}

pub(crate) async fn serve(request: &Request<'_>) -> Outcome {
    match part(&request.operation.id).expect("only operations that it serves come here") {
        Part::Records => match Kind::of(&request.operation.id) {
            // A provider comes with the counts of its models.
            Some((kind, "get")) if kind.prefix != PROVIDER.prefix => {
                records::serve(&mut set::read_one(request, kind).await?, &request.operation.id, &request.arguments)
            }
            _ => set::transact(request, records::serve).await,
        },
        Part::Pipelines => pipelines::serve(request).await,
        Part::Knowledge => knowledge::serve(request).await,
        Part::Skills => skills::serve(request).await,
        Part::Plugins => plugins::serve(request).await,
        Part::Monitoring => monitoring::serve(request).await,
    }
}
