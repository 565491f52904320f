//! The REST routes of LangBot 4.11.2, by operation.
//!
//! In a path, `{name}` is an argument as one segment, and `{*name}` one that may hold slashes.
//! In a query or a body, `wire=name` sends an argument under another name. A body of `*name` is that argument.

/// Which credential a route takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Auth {
    Any,
    Token,
    Key,
}

pub(super) struct Route {
    pub auth: Auth,
    pub method: &'static str,
    /// Below `/api/v1/`.
    pub path: String,
    pub query: String,
    pub body: &'static str,
    /// The JSON pointer of the result within the reply's `data`.
    pub pick: &'static str,
}

const PERIOD: &str = "startTime=start_time endTime=end_time";
const WHOSE: &str = "botId=bot_ids pipelineId=pipeline_ids";
const PAGE: &str = "limit offset";
const STATUS: &str = "status=execution_statuses mode";

/// `request` is a method, a path, and any query parameters, with spaces between.
fn route(auth: Auth, request: &'static str, body: &'static str, pick: &'static str) -> Route {
    let mut parts = request.splitn(3, ' ');
    let mut next = || parts.next().unwrap_or_default();
    Route { auth, method: next(), path: next().into(), query: next().into(), body, pick }
}

fn monitoring(auth: Auth, path: &'static str, query: &[&str]) -> Route {
    Route { query: query.join(" ") + " " + PERIOD, ..route(auth, path, "", "") }
}

#[rustfmt::skip]
pub(super) fn find(id: &str) -> Option<Route> {
    use Auth::{Any, Key, Token};
    Some(match id {
        "adapter.get" => route(Token, "GET platform/adapters/{adapter_name}", "", "/adapter"),
        "adapter.list" => route(Token, "GET platform/adapters", "", "/adapters"),

        "agent.create" => route(Any, "POST agents", "*agent_data", ""),
        "agent.debug" => route(Any, "POST agents/{agent_uuid}/debug", "*payload", ""),
        "agent.delete" => route(Any, "DELETE agents/{agent_uuid}", "", ""),
        "agent.get" => route(Any, "GET agents/{agent_uuid}", "", "/agent"),
        "agent.list" => route(Any, "GET agents sort_by sort_order", "", "/agents"),
        "agent.metadata" => route(Any, "GET agents/_/metadata", "", ""),
        "agent.runs.events" => route(Any, "GET agents/{processor_id}/runs/{run_id}/events after_sequence", "", ""),
        "agent.runs.list" => route(Any, "GET agents/{processor_id}/runs before_id", "", ""),
        "agent.update" => route(Any, "PUT agents/{agent_uuid}", "*agent_data", ""),

        "bot.admins.list" => route(Any, "GET platform/bots/{bot_uuid}/admins", "", "/admins"),
        "bot.create" => route(Any, "POST platform/bots", "*bot_data", ""),
        "bot.delete" => route(Any, "DELETE platform/bots/{bot_uuid}", "", ""),
        "bot.get" | "bot.runtime.get" => route(Any, "GET platform/bots/{bot_uuid}", "", "/bot"),
        "bot.group_filter.apply" => route(Any, "POST platform/bots/{bot_uuid}/group-filter-migration", "disable_pipeline_at_bot", ""),
        "bot.group_filter.preview" => route(Any, "GET platform/bots/{bot_uuid}/group-filter-migration", "", ""),
        "bot.list" => route(Any, "GET platform/bots", "", "/bots"),
        "bot.logs" => route(Any, "POST platform/bots/{bot_uuid}/logs", "from_index max_count", ""),
        "bot.message.send" => route(Key, "POST platform/bots/{bot_uuid}/send_message", "target_type target_id message_chain=message_chain_data", ""),
        "bot.message.test" => route(Token, "POST platform/bots/{bot_uuid}/test-inbound", "message", ""),
        "bot.routes.preview" => route(Any, "POST platform/bots/{bot_uuid}/event-routes/dry-run", "event_type event_data context=event_context event_bindings", ""),
        "bot.routes.status" => route(Any, "GET platform/bots/{bot_uuid}/event-routes/status", "", ""),
        "bot.update" => route(Any, "PUT platform/bots/{bot_uuid}", "*bot_data", ""),

        "extension.list" => route(Any, "GET extensions", "", "/extensions"),

        "knowledge.base.create" => route(Any, "POST knowledge/bases", "*kb_data", ""),
        "knowledge.base.delete" => route(Any, "DELETE knowledge/bases/{kb_uuid}", "", ""),
        "knowledge.base.get" => route(Any, "GET knowledge/bases/{kb_uuid}", "", "/base"),
        "knowledge.base.list" => route(Any, "GET knowledge/bases", "", "/bases"),
        "knowledge.base.retrieve" => route(Any, "POST knowledge/bases/{kb_uuid}/retrieve", "query retrieval_settings", "/results"),
        "knowledge.base.update" => route(Any, "PUT knowledge/bases/{kb_uuid}", "*kb_data", ""),
        "knowledge.engine.creation_schema" => route(Any, "GET knowledge/engines/{*plugin_id}/creation-schema", "", "/schema"),
        "knowledge.engine.list" => route(Any, "GET knowledge/engines", "", "/engines"),
        "knowledge.engine.retrieval_schema" => route(Any, "GET knowledge/engines/{*plugin_id}/retrieval-schema", "", "/schema"),
        "knowledge.file.delete" => route(Any, "DELETE knowledge/bases/{kb_uuid}/files/{file_id}", "", ""),
        "knowledge.file.list" => route(Any, "GET knowledge/bases/{kb_uuid}/files", "", "/files"),
        "knowledge.file.store" => route(Any, "POST knowledge/bases/{kb_uuid}/files", "file_id parser_plugin_id", ""),
        "knowledge.parser.list" => route(Any, "GET knowledge/parsers mime_type", "", "/parsers"),

        "mcp.resource.list" => route(Any, "GET mcp/servers/{*server_name}/resources", "", "/resources"),
        "mcp.resource.read" => route(Any, "POST mcp/servers/{*server_name}/resources/read", "uri max_bytes include_blob", ""),
        "mcp.resource.templates" => route(Any, "GET mcp/servers/{*server_name}/resource-templates", "", "/resource_templates"),
        "mcp.server.delete" => route(Any, "DELETE mcp/servers/{*server_name}", "", ""),
        // Their own route takes a name with slashes, and so would lead to a server's logs too.
        "mcp.server.get" | "mcp.server.list" | "mcp.server.runtime" => route(Any, "GET mcp/servers", "", "/servers"),
        "mcp.server.logs" => route(Any, "GET mcp/servers/{*server_name}/logs limit level", "", "/logs"),
        "mcp.server.test" => route(Any, "POST mcp/servers/{*server_name}/test", "*server_data", ""),

        "model.llm.default.get" => route(Token, "GET provider/models/llm/_/default", "", ""),
        "model.llm.starred.get" => route(Token, "GET provider/models/llm/_/starred", "", ""),
        "model.llm.starred.set" => route(Token, "PUT provider/models/llm/_/starred", "uuid=model_uuid", ""),
        _ if id.starts_with("model.") => {
            let (kind, verb) = id["model.".len()..].split_once('.')?;
            let route = match verb {
                "create" => route(Any, "POST", "*model_data", ""),
                "delete" => route(Any, "DELETE /{model_uuid}", "", ""),
                "get" => route(Any, "GET /{model_uuid} include_secret", "", "/model"),
                "list" | "list_by_provider" => route(Any, "GET  provider_uuid", "", "/models"),
                "test" => route(Any, "POST /{model_uuid}/test", "*model_data", ""),
                "update" => route(Any, "PUT /{model_uuid}", "*model_data", ""),
                _ => return None,
            };
            Route { path: format!("provider/models/{kind}{}", route.path), ..route }
        }

        "monitoring.embedding_calls" => monitoring(Any, "GET monitoring/embedding-calls", &["knowledgeBaseId=knowledge_base_id", PAGE]),
        "monitoring.errors" => monitoring(Any, "GET monitoring/errors", &[WHOSE, PAGE]),
        "monitoring.execution.detail" => route(Token, "GET monitoring/executions/{source}/{execution_id} section limit offset", "", ""),
        "monitoring.executions" => monitoring(Token, "GET monitoring/executions", &[WHOSE, "agentId=agent_ids status=statuses source mode", PAGE]),
        "monitoring.feedback.list" => monitoring(Token, "GET monitoring/feedback", &[WHOSE, "feedbackType=feedback_type", STATUS, PAGE]),
        "monitoring.feedback.stats" => monitoring(Token, "GET monitoring/feedback/stats", &[WHOSE, STATUS]),
        "monitoring.inflight" => route(Token, "GET monitoring/in-flight/stream", "", "/data"),
        "monitoring.llm_calls" => monitoring(Any, "GET monitoring/llm-calls", &[WHOSE, PAGE]),
        "monitoring.message.detail" => route(Any, "GET monitoring/messages/{message_id}/details", "", ""),
        "monitoring.messages" => monitoring(Any, "GET monitoring/messages", &[WHOSE, "sessionId=session_ids", PAGE]),
        "monitoring.overview" => monitoring(Token, "GET monitoring/overview", &[WHOSE]),
        "monitoring.session.analysis" => monitoring(Any, "GET monitoring/sessions/{session_id}/analysis", &["botId=bot_id"]),
        "monitoring.session.reset" => route(Any, "POST monitoring/sessions/reset-context", "bot_id session_id", ""),
        "monitoring.sessions" => monitoring(Any, "GET monitoring/sessions", &[WHOSE, "userQuery=user_query isActive=is_active", PAGE]),
        "monitoring.tokens" => monitoring(Token, "GET monitoring/token-statistics", &[WHOSE, "bucket", STATUS]),
        "monitoring.tool_calls" => monitoring(Any, "GET monitoring/tool-calls", &[WHOSE, "sessionId=session_ids", PAGE]),

        "pipeline.chat.broadcast" => route(Any, "POST pipelines/{pipeline_uuid}/ws/broadcast", "message", ""),
        "pipeline.chat.connections" => route(Any, "GET pipelines/{pipeline_uuid}/ws/connections", "", ""),
        "pipeline.chat.history" => route(Any, "GET pipelines/{pipeline_uuid}/ws/messages/{session_type}", "", "/messages"),
        "pipeline.chat.reset" => route(Any, "POST pipelines/{pipeline_uuid}/ws/reset/{session_type}", "", ""),
        "pipeline.copy" => route(Any, "POST pipelines/{pipeline_uuid}/copy", "", ""),
        "pipeline.create" => route(Any, "POST pipelines", "*pipeline_data", ""),
        "pipeline.delete" => route(Any, "DELETE pipelines/{pipeline_uuid}", "", ""),
        "pipeline.extensions.get" => route(Any, "GET pipelines/{pipeline_uuid}/extensions", "", ""),
        "pipeline.extensions.update" => route(Any, "PUT pipelines/{pipeline_uuid}/extensions", "bound_plugins bound_mcp_servers \
            bound_skills bound_mcp_resources enable_all_plugins enable_all_mcp_servers enable_all_skills mcp_resource_agent_read_enabled", ""),
        "pipeline.get" => route(Any, "GET pipelines/{pipeline_uuid}", "", "/pipeline"),
        "pipeline.list" => route(Any, "GET pipelines sort_by sort_order", "", "/pipelines"),
        "pipeline.metadata" => route(Any, "GET pipelines/_/metadata", "", "/configs"),
        "pipeline.run" => route(Any, "POST pipelines/{pipeline_uuid}/run", "message=text", ""),
        "pipeline.update" => route(Any, "PUT pipelines/{pipeline_uuid}", "*pipeline_data", ""),

        "plugin.config.get" => route(Any, "GET plugins/{author}/{plugin_name}/config", "", "/config"),
        "plugin.debug_info" => route(Any, "GET plugins/debug-info", "", ""),
        "plugin.get" => route(Any, "GET plugins/{author}/{plugin_name}", "", "/plugin"),
        "plugin.github.assets" => route(Any, "POST plugins/github/release-assets", "owner repo release_id", "/assets"),
        "plugin.github.releases" => route(Any, "POST plugins/github/releases", "repo_url", ""),
        "plugin.list" => route(Any, "GET plugins", "", "/plugins"),
        "plugin.logs" => route(Any, "GET plugins/{author}/{plugin_name}/logs limit level", "", "/logs"),
        "plugin.readme" => route(Any, "GET plugins/{author}/{plugin_name}/readme language", "", "/readme"),

        "provider.create" => route(Any, "POST provider/providers", "*provider_data", ""),
        "provider.delete" => route(Any, "DELETE provider/providers/{provider_uuid} cascade", "", ""),
        "provider.get" | "provider.models.count" => route(Any, "GET provider/providers/{provider_uuid} include_secret", "", "/provider"),
        "provider.list" => route(Any, "GET provider/providers", "", "/providers"),
        "provider.models.scan" => route(Any, "GET provider/providers/{provider_uuid}/scan-models type=model_type", "", ""),
        "provider.update" => route(Any, "PUT provider/providers/{provider_uuid}", "*provider_data", ""),

        "requester.get" => route(Token, "GET provider/requesters/{requester_name}", "", "/requester"),
        "requester.list" => route(Token, "GET provider/requesters type=model_type", "", "/requesters"),

        "skill.create" => route(Any, "POST skills", "*data", "/skill"),
        "skill.delete" => route(Any, "DELETE skills/{skill_name}", "", ""),
        "skill.file.list" => route(Any, "GET skills/{skill_name}/files path include_hidden", "", ""),
        "skill.file.read" => route(Any, "GET skills/{skill_name}/files/{*path}", "", ""),
        "skill.file.write" => route(Any, "PUT skills/{skill_name}/files/{*path}", "content base_revision", ""),
        "skill.get" => route(Any, "GET skills/{skill_name}", "", "/skill"),
        "skill.github.preview" => route(Any, "POST skills/install/github/preview", "*data", "/skills"),
        "skill.list" => route(Any, "GET skills", "", "/skills"),
        "skill.update" => route(Any, "PUT skills/{skill_name}", "*data", "/skill"),

        "stats.basic" => route(Token, "GET stats/basic", "", ""),

        "tool.get" => route(Token, "GET tools/{*tool_name} pipeline_uuid", "", "/tool"),
        "tool.list" => route(Token, "GET tools pipeline_uuid", "", "/tools"),
        _ => return None,
    })
}
