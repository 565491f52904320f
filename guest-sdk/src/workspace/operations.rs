//! A type for each operation and for each group of them. It is generated from the host's catalogue.

#![allow(clippy::should_implement_trait)]

use super::Workspace;
use super::macros::Arguments;

group! { Workspace.adapter -> Adapter = "adapter" }
operation! {
    /// Describes one chat platform adapter and its settings. Its risk is `read`, and its grant `adapter.get`.
    Adapter.get("adapter_name" adapter_name: &str) -> AdapterGetCall = "adapter.get"
}

operation! {
    /// Lists the adapters through which bots can reach chat platforms. Its risk is `read`, and its grant `adapter.list`.
    Adapter.list() -> AdapterListCall = "adapter.list"
}

group! { Workspace.agent -> Agent = "agent" }
operation! {
    /// Creates an agent. Its risk is `write`, and its grant `agent.create`.
    Agent.create("agent_data" agent_data: impl serde::Serialize) -> AgentCreateCall = "agent.create"
}

operation! {
    /// Runs an agent once on a made-up event, and returns what it did. Its risk is `write`, and its grant `agent.debug`.
    Agent.debug("agent_uuid" agent_uuid: &str, "payload" payload: impl serde::Serialize) -> AgentDebugCall = "agent.debug"
}

operation! {
    /// Deletes an agent. Its risk is `dangerous`, and its grant `agent.delete`.
    Agent.delete("agent_uuid" agent_uuid: &str) -> AgentDeleteCall = "agent.delete"
}

operation! {
    /// Returns one agent with its configuration. Its risk is `read`, and its grant `agent.get`.
    Agent.get("agent_uuid" agent_uuid: &str) -> AgentGetCall = "agent.get"
}

operation! {
    /// Lists the agents. Its risk is `read`, and its grant `agent.list`.
    Agent.list() -> AgentListCall = "agent.list",
    "sort_by" sort_by: &str = "\"updated_at\"",
    "sort_order" sort_order: &str = "\"DESC\""
}

operation! {
    /// Lists the runners and settings that an agent can have. Its risk is `read`, and its grant `agent.metadata`.
    Agent.metadata() -> AgentMetadataCall = "agent.metadata"
}

group! { Agent.runs -> AgentRuns = "agent.runs" }
operation! {
    /// Lists what happened in one run, oldest first. Its risk is `read`, and its grant `agent.runs.events`.
    AgentRuns.events("processor_id" processor_id: &str, "run_id" run_id: &str) -> AgentRunsEventsCall = "agent.runs.events",
    "after_sequence" after_sequence: i64 = "null"
}

operation! {
    /// Lists the runs of an agent or runner, newest first. Its risk is `read`, and its grant `agent.runs.list`.
    AgentRuns.list("processor_id" processor_id: &str) -> AgentRunsListCall = "agent.runs.list",
    "before_id" before_id: i64 = "null"
}

operation! {
    /// Changes an agent's name or configuration. Its risk is `write`, and its grant `agent.update`.
    Agent.update("agent_uuid" agent_uuid: &str, "agent_data" agent_data: impl serde::Serialize) -> AgentUpdateCall = "agent.update"
}

group! { Workspace.bot -> Bot = "bot" }
group! { Bot.admins -> BotAdmins = "bot.admins" }
operation! {
    /// Lists the chat users and groups that administer a bot. Its risk is `read`, and its grant `bot.admins.list`.
    BotAdmins.list("bot_uuid" bot_uuid: &str) -> BotAdminsListCall = "bot.admins.list"
}

operation! {
    /// Creates a bot on a chat platform. Its risk is `write`, and its grant `bot.create`.
    Bot.create("bot_data" bot_data: impl serde::Serialize) -> BotCreateCall = "bot.create"
}

operation! {
    /// Deletes a bot. Its risk is `dangerous`, and its grant `bot.delete`.
    Bot.delete("bot_uuid" bot_uuid: &str) -> BotDeleteCall = "bot.delete"
}

operation! {
    /// Returns one bot with its settings. Its risk is `read`, and its grant `bot.get`.
    Bot.get("bot_uuid" bot_uuid: &str) -> BotGetCall = "bot.get"
}

group! { Bot.group_filter -> BotGroupFilter = "bot.group_filter" }
operation! {
    /// Moves the group reply rules of a bot's pipelines into its routes. Its risk is `write`, and its grant `bot.group_filter.apply`.
    BotGroupFilter.apply("bot_uuid" bot_uuid: &str) -> BotGroupFilterApplyCall = "bot.group_filter.apply",
    "disable_pipeline_at_bot" disable_pipeline_at_bot: bool = "true"
}

operation! {
    /// Shows what moving a bot's group reply rules would change. Its risk is `read`, and its grant `bot.group_filter.preview`.
    BotGroupFilter.preview("bot_uuid" bot_uuid: &str) -> BotGroupFilterPreviewCall = "bot.group_filter.preview"
}

operation! {
    /// Lists the bots. Its risk is `read`, and its grant `bot.list`.
    Bot.list() -> BotListCall = "bot.list"
}

operation! {
    /// Reads a running bot's event log. Its risk is `read`, and its grant `bot.logs`.
    Bot.logs("bot_uuid" bot_uuid: &str, "from_index" from_index: i64, "max_count" max_count: i64) -> BotLogsCall = "bot.logs"
}

group! { Bot.message -> BotMessage = "bot.message" }
operation! {
    /// Sends a message to a person or a group in a bot's name. Its risk is `dangerous`, and its grant `bot.message.send`.
    BotMessage.send("bot_uuid" bot_uuid: &str, "target_type" target_type: &str, "target_id" target_id: &str, "message_chain_data" message_chain_data: impl serde::Serialize) -> BotMessageSendCall = "bot.message.send"
}

operation! {
    /// Feeds a test message to an HTTP bot, as if a user had sent it. Its risk is `write`, and its grant `bot.message.test`.
    BotMessage.test("bot_uuid" bot_uuid: &str, "message" message: &str) -> BotMessageTestCall = "bot.message.test"
}

group! { Bot.routes -> BotRoutes = "bot.routes" }
operation! {
    /// Shows where a bot would route an event, without sending it. Its risk is `read`, and its grant `bot.routes.preview`.
    BotRoutes.preview("bot_uuid" bot_uuid: &str, "event_type" event_type: &str) -> BotRoutesPreviewCall = "bot.routes.preview",
    "event_bindings" event_bindings: impl serde::Serialize = "null",
    "event_context" event_context: impl serde::Serialize = "null",
    "event_data" event_data: impl serde::Serialize = "null"
}

operation! {
    /// Reports what each of a bot's routes did last. Its risk is `read`, and its grant `bot.routes.status`.
    BotRoutes.status("bot_uuid" bot_uuid: &str) -> BotRoutesStatusCall = "bot.routes.status"
}

group! { Bot.runtime -> BotRuntime = "bot.runtime" }
operation! {
    /// Returns a bot with its account and webhook addresses. Its risk is `read`, and its grant `bot.runtime.get`.
    BotRuntime.get("bot_uuid" bot_uuid: &str) -> BotRuntimeGetCall = "bot.runtime.get"
}

operation! {
    /// Changes a bot's name, settings or routes. Its risk is `write`, and its grant `bot.update`.
    Bot.update("bot_uuid" bot_uuid: &str, "bot_data" bot_data: impl serde::Serialize) -> BotUpdateCall = "bot.update"
}

group! { Workspace.extension -> Extension = "extension" }
operation! {
    /// Lists the plugins, MCP servers and skills together. Its risk is `read`, and its grant `extension.list`.
    Extension.list() -> ExtensionListCall = "extension.list"
}

group! { Workspace.knowledge -> Knowledge = "knowledge" }
group! { Knowledge.base -> KnowledgeBase = "knowledge.base" }
operation! {
    /// Creates a knowledge base. Its risk is `write`, and its grant `knowledge.base.create`.
    KnowledgeBase.create("kb_data" kb_data: impl serde::Serialize) -> KnowledgeBaseCreateCall = "knowledge.base.create"
}

operation! {
    /// Deletes a knowledge base with all its files. Its risk is `dangerous`, and its grant `knowledge.base.delete`.
    KnowledgeBase.delete("kb_uuid" kb_uuid: &str) -> KnowledgeBaseDeleteCall = "knowledge.base.delete"
}

operation! {
    /// Returns one knowledge base with its settings. Its risk is `read`, and its grant `knowledge.base.get`.
    KnowledgeBase.get("kb_uuid" kb_uuid: &str) -> KnowledgeBaseGetCall = "knowledge.base.get"
}

operation! {
    /// Lists the knowledge bases. Its risk is `read`, and its grant `knowledge.base.list`.
    KnowledgeBase.list() -> KnowledgeBaseListCall = "knowledge.base.list"
}

operation! {
    /// Finds the passages of a knowledge base that best match a query. Its risk is `read`, and its grant `knowledge.base.retrieve`.
    KnowledgeBase.retrieve("kb_uuid" kb_uuid: &str, "query" query: &str) -> KnowledgeBaseRetrieveCall = "knowledge.base.retrieve",
    "retrieval_settings" retrieval_settings: impl serde::Serialize = "null"
}

operation! {
    /// Changes a knowledge base's name or search settings. Its risk is `write`, and its grant `knowledge.base.update`.
    KnowledgeBase.update("kb_uuid" kb_uuid: &str, "kb_data" kb_data: impl serde::Serialize) -> KnowledgeBaseUpdateCall = "knowledge.base.update"
}

group! { Knowledge.engine -> KnowledgeEngine = "knowledge.engine" }
operation! {
    /// Describes the settings that an engine takes for a new knowledge base. Its risk is `read`, and its grant `knowledge.engine.creation_schema`.
    KnowledgeEngine.creation_schema("plugin_id" plugin_id: &str) -> KnowledgeEngineCreationSchemaCall = "knowledge.engine.creation_schema"
}

operation! {
    /// Lists the engines that can back a knowledge base. Its risk is `read`, and its grant `knowledge.engine.list`.
    KnowledgeEngine.list() -> KnowledgeEngineListCall = "knowledge.engine.list"
}

operation! {
    /// Describes the settings that an engine takes for a search. Its risk is `read`, and its grant `knowledge.engine.retrieval_schema`.
    KnowledgeEngine.retrieval_schema("plugin_id" plugin_id: &str) -> KnowledgeEngineRetrievalSchemaCall = "knowledge.engine.retrieval_schema"
}

group! { Knowledge.file -> KnowledgeFile = "knowledge.file" }
operation! {
    /// Removes a file and its passages from a knowledge base. Its risk is `dangerous`, and its grant `knowledge.file.delete`.
    KnowledgeFile.delete("kb_uuid" kb_uuid: &str, "file_id" file_id: &str) -> KnowledgeFileDeleteCall = "knowledge.file.delete"
}

operation! {
    /// Lists the files of a knowledge base. Its risk is `read`, and its grant `knowledge.file.list`.
    KnowledgeFile.list("kb_uuid" kb_uuid: &str) -> KnowledgeFileListCall = "knowledge.file.list"
}

operation! {
    /// Adds one of the plugin's blobs, named by `file_id`, to a knowledge base. Its risk is `write`, and its grant `knowledge.file.store`.
    KnowledgeFile.store("kb_uuid" kb_uuid: &str, "file_id" file_id: &str) -> KnowledgeFileStoreCall = "knowledge.file.store",
    "parser_plugin_id" parser_plugin_id: &str = "null"
}

group! { Knowledge.parser -> KnowledgeParser = "knowledge.parser" }
operation! {
    /// Lists the parsers that turn files into text. Its risk is `read`, and its grant `knowledge.parser.list`.
    KnowledgeParser.list() -> KnowledgeParserListCall = "knowledge.parser.list",
    "mime_type" mime_type: &str = "null"
}

group! { Workspace.mcp -> Mcp = "mcp" }
group! { Mcp.resource -> McpResource = "mcp.resource" }
operation! {
    /// Lists the resources of an MCP server. Its risk is `read`, and its grant `mcp.resource.list`.
    McpResource.list("server_name" server_name: &str) -> McpResourceListCall = "mcp.resource.list"
}

operation! {
    /// Reads one resource of an MCP server. Its risk is `read`, and its grant `mcp.resource.read`.
    McpResource.read("server_name" server_name: &str, "uri" uri: &str) -> McpResourceReadCall = "mcp.resource.read",
    "include_blob" include_blob: bool = "false",
    "max_bytes" max_bytes: i64 = "null"
}

operation! {
    /// Lists the resource templates of an MCP server. Its risk is `read`, and its grant `mcp.resource.templates`.
    McpResource.templates("server_name" server_name: &str) -> McpResourceTemplatesCall = "mcp.resource.templates"
}

group! { Mcp.server -> McpServer = "mcp.server" }
operation! {
    /// Removes an MCP server from the workspace. Its risk is `dangerous`, and its grant `mcp.server.delete`.
    McpServer.delete("server_uuid" server_uuid: &str) -> McpServerDeleteCall = "mcp.server.delete"
}

operation! {
    /// Returns one MCP server with its settings. Its risk is `read`, and its grant `mcp.server.get`.
    McpServer.get("server_name" server_name: &str) -> McpServerGetCall = "mcp.server.get"
}

operation! {
    /// Lists the MCP servers. Its risk is `read`, and its grant `mcp.server.list`.
    McpServer.list() -> McpServerListCall = "mcp.server.list",
    "contain_runtime_info" contain_runtime_info: bool = "false"
}

operation! {
    /// Reads an MCP server's log. Its risk is `read`, and its grant `mcp.server.logs`.
    McpServer.logs("server_name" server_name: &str) -> McpServerLogsCall = "mcp.server.logs",
    "level" level: &str = "null",
    "limit" limit: i64 = "200"
}

operation! {
    /// Reports an MCP server's connection and tools. Its risk is `read`, and its grant `mcp.server.runtime`.
    McpServer.runtime("server_name" server_name: &str) -> McpServerRuntimeCall = "mcp.server.runtime"
}

operation! {
    /// Starts a connection test of an MCP server, or of the given settings for the name `_`. Its risk is `write`, and its grant `mcp.server.test`.
    McpServer.test("server_name" server_name: &str, "server_data" server_data: impl serde::Serialize) -> McpServerTestCall = "mcp.server.test"
}

group! { Workspace.model -> Model = "model" }
group! { Model.embedding -> ModelEmbedding = "model.embedding" }
operation! {
    /// Adds an embedding model to a provider. Its risk is `write`, and its grant `model.embedding.create`.
    ModelEmbedding.create("model_data" model_data: impl serde::Serialize) -> ModelEmbeddingCreateCall = "model.embedding.create"
}

operation! {
    /// Deletes an embedding model. Its risk is `dangerous`, and its grant `model.embedding.delete`.
    ModelEmbedding.delete("model_uuid" model_uuid: &str) -> ModelEmbeddingDeleteCall = "model.embedding.delete"
}

operation! {
    /// Returns one embedding model. Its risk is `read`, and its grant `model.embedding.get`.
    ModelEmbedding.get("model_uuid" model_uuid: &str) -> ModelEmbeddingGetCall = "model.embedding.get"
}

operation! {
    /// Lists the embedding models. Its risk is `read`, and its grant `model.embedding.list`.
    ModelEmbedding.list() -> ModelEmbeddingListCall = "model.embedding.list"
}

operation! {
    /// Lists one provider's embedding models. Its risk is `read`, and its grant `model.embedding.list_by_provider`.
    ModelEmbedding.list_by_provider("provider_uuid" provider_uuid: &str) -> ModelEmbeddingListByProviderCall = "model.embedding.list_by_provider"
}

operation! {
    /// Sends a test request to an embedding model. Its risk is `write`, and its grant `model.embedding.test`.
    ModelEmbedding.test("model_uuid" model_uuid: &str, "model_data" model_data: impl serde::Serialize) -> ModelEmbeddingTestCall = "model.embedding.test"
}

operation! {
    /// Changes an embedding model. Its risk is `write`, and its grant `model.embedding.update`.
    ModelEmbedding.update("model_uuid" model_uuid: &str, "model_data" model_data: impl serde::Serialize) -> ModelEmbeddingUpdateCall = "model.embedding.update"
}

group! { Model.llm -> ModelLlm = "model.llm" }
operation! {
    /// Adds a language model to a provider. Its risk is `write`, and its grant `model.llm.create`.
    ModelLlm.create("model_data" model_data: impl serde::Serialize) -> ModelLlmCreateCall = "model.llm.create",
    "auto_set_to_default_pipeline" auto_set_to_default_pipeline: bool = "true"
}

group! { ModelLlm.default -> ModelLlmDefault = "model.llm.default" }
operation! {
    /// Names the language model that new agents start with. Its risk is `read`, and its grant `model.llm.default.get`.
    ModelLlmDefault.get() -> ModelLlmDefaultGetCall = "model.llm.default.get"
}

operation! {
    /// Deletes a language model. Its risk is `dangerous`, and its grant `model.llm.delete`.
    ModelLlm.delete("model_uuid" model_uuid: &str) -> ModelLlmDeleteCall = "model.llm.delete"
}

operation! {
    /// Returns one language model. Its risk is `read`, and its grant `model.llm.get`.
    ModelLlm.get("model_uuid" model_uuid: &str) -> ModelLlmGetCall = "model.llm.get"
}

operation! {
    /// Lists the language models. Its risk is `read`, and its grant `model.llm.list`.
    ModelLlm.list() -> ModelLlmListCall = "model.llm.list"
}

operation! {
    /// Lists one provider's language models. Its risk is `read`, and its grant `model.llm.list_by_provider`.
    ModelLlm.list_by_provider("provider_uuid" provider_uuid: &str) -> ModelLlmListByProviderCall = "model.llm.list_by_provider"
}

group! { ModelLlm.starred -> ModelLlmStarred = "model.llm.starred" }
operation! {
    /// Names the starred language model. Its risk is `read`, and its grant `model.llm.starred.get`.
    ModelLlmStarred.get() -> ModelLlmStarredGetCall = "model.llm.starred.get"
}

operation! {
    /// Stars a language model, or none. Its risk is `write`, and its grant `model.llm.starred.set`.
    ModelLlmStarred.set("model_uuid" model_uuid: Option<&str>) -> ModelLlmStarredSetCall = "model.llm.starred.set"
}

operation! {
    /// Sends a test request to a language model. Its risk is `write`, and its grant `model.llm.test`.
    ModelLlm.test("model_uuid" model_uuid: &str, "model_data" model_data: impl serde::Serialize) -> ModelLlmTestCall = "model.llm.test"
}

operation! {
    /// Changes a language model. Its risk is `write`, and its grant `model.llm.update`.
    ModelLlm.update("model_uuid" model_uuid: &str, "model_data" model_data: impl serde::Serialize) -> ModelLlmUpdateCall = "model.llm.update"
}

group! { Model.rerank -> ModelRerank = "model.rerank" }
operation! {
    /// Adds a reranking model to a provider. Its risk is `write`, and its grant `model.rerank.create`.
    ModelRerank.create("model_data" model_data: impl serde::Serialize) -> ModelRerankCreateCall = "model.rerank.create"
}

operation! {
    /// Deletes a reranking model. Its risk is `dangerous`, and its grant `model.rerank.delete`.
    ModelRerank.delete("model_uuid" model_uuid: &str) -> ModelRerankDeleteCall = "model.rerank.delete"
}

operation! {
    /// Returns one reranking model. Its risk is `read`, and its grant `model.rerank.get`.
    ModelRerank.get("model_uuid" model_uuid: &str) -> ModelRerankGetCall = "model.rerank.get"
}

operation! {
    /// Lists the reranking models. Its risk is `read`, and its grant `model.rerank.list`.
    ModelRerank.list() -> ModelRerankListCall = "model.rerank.list"
}

operation! {
    /// Lists one provider's reranking models. Its risk is `read`, and its grant `model.rerank.list_by_provider`.
    ModelRerank.list_by_provider("provider_uuid" provider_uuid: &str) -> ModelRerankListByProviderCall = "model.rerank.list_by_provider"
}

operation! {
    /// Sends a test request to a reranking model. Its risk is `write`, and its grant `model.rerank.test`.
    ModelRerank.test("model_uuid" model_uuid: &str, "model_data" model_data: impl serde::Serialize) -> ModelRerankTestCall = "model.rerank.test"
}

operation! {
    /// Changes a reranking model. Its risk is `write`, and its grant `model.rerank.update`.
    ModelRerank.update("model_uuid" model_uuid: &str, "model_data" model_data: impl serde::Serialize) -> ModelRerankUpdateCall = "model.rerank.update"
}

group! { Workspace.monitoring -> Monitoring = "monitoring" }
operation! {
    /// Lists the requests made to embedding models. Its risk is `read`, and its grant `monitoring.embedding_calls`.
    Monitoring.embedding_calls() -> MonitoringEmbeddingCallsCall = "monitoring.embedding_calls",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "knowledge_base_id" knowledge_base_id: &str = "null",
    "limit" limit: i64 = "100",
    "mode" mode: &str = "\"all\"",
    "offset" offset: i64 = "0",
    "start_time" start_time: &str = "null"
}

operation! {
    /// Lists recent failures. Its risk is `read`, and its grant `monitoring.errors`.
    Monitoring.errors() -> MonitoringErrorsCall = "monitoring.errors",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "limit" limit: i64 = "100",
    "mode" mode: &str = "\"all\"",
    "offset" offset: i64 = "0",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

group! { Monitoring.execution -> MonitoringExecution = "monitoring.execution" }
operation! {
    /// Returns all that is recorded of one execution. Its risk is `read`, and its grant `monitoring.execution.detail`.
    MonitoringExecution.detail("source" source: &str, "execution_id" execution_id: &str) -> MonitoringExecutionDetailCall = "monitoring.execution.detail",
    "limit" limit: i64 = "100",
    "offset" offset: i64 = "0",
    "section" section: &str = "null"
}

operation! {
    /// Lists recent executions and how they ended. Its risk is `read`, and its grant `monitoring.executions`.
    Monitoring.executions() -> MonitoringExecutionsCall = "monitoring.executions",
    "agent_ids" agent_ids: &[&str] = "null",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "include_summary" include_summary: bool = "true",
    "limit" limit: i64 = "50",
    "mode" mode: &str = "\"all\"",
    "offset" offset: i64 = "0",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "source" source: &str = "\"all\"",
    "start_time" start_time: &str = "null",
    "statuses" statuses: &[&str] = "null"
}

group! { Monitoring.feedback -> MonitoringFeedback = "monitoring.feedback" }
operation! {
    /// Lists users' ratings of replies. Its risk is `read`, and its grant `monitoring.feedback.list`.
    MonitoringFeedback.list() -> MonitoringFeedbackListCall = "monitoring.feedback.list",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "feedback_type" feedback_type: i64 = "null",
    "limit" limit: i64 = "100",
    "mode" mode: &str = "\"all\"",
    "offset" offset: i64 = "0",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

operation! {
    /// Counts users' likes and dislikes. Its risk is `read`, and its grant `monitoring.feedback.stats`.
    MonitoringFeedback.stats() -> MonitoringFeedbackStatsCall = "monitoring.feedback.stats",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "mode" mode: &str = "\"all\"",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

operation! {
    /// Reports the work that is running or queued now. Its risk is `read`, and its grant `monitoring.inflight`.
    Monitoring.inflight() -> MonitoringInflightCall = "monitoring.inflight",
    "previous" previous: impl serde::Serialize = "null"
}

operation! {
    /// Lists the requests made to language models. Its risk is `read`, and its grant `monitoring.llm_calls`.
    Monitoring.llm_calls() -> MonitoringLlmCallsCall = "monitoring.llm_calls",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "limit" limit: i64 = "100",
    "mode" mode: &str = "\"all\"",
    "offset" offset: i64 = "0",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

group! { Monitoring.message -> MonitoringMessage = "monitoring.message" }
operation! {
    /// Returns one chat message with the calls and errors that it caused. Its risk is `read`, and its grant `monitoring.message.detail`.
    MonitoringMessage.detail("message_id" message_id: &str) -> MonitoringMessageDetailCall = "monitoring.message.detail"
}

operation! {
    /// Lists chat messages, with their text. Its risk is `read`, and its grant `monitoring.messages`.
    Monitoring.messages() -> MonitoringMessagesCall = "monitoring.messages",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "limit" limit: i64 = "100",
    "mode" mode: &str = "\"all\"",
    "offset" offset: i64 = "0",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "session_ids" session_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

operation! {
    /// Sums up the activity of a period. Its risk is `read`, and its grant `monitoring.overview`.
    Monitoring.overview() -> MonitoringOverviewCall = "monitoring.overview",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "mode" mode: &str = "\"all\"",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

group! { Monitoring.session -> MonitoringSession = "monitoring.session" }
operation! {
    /// Sums up what happened in one session. Its risk is `read`, and its grant `monitoring.session.analysis`.
    MonitoringSession.analysis("session_id" session_id: &str) -> MonitoringSessionAnalysisCall = "monitoring.session.analysis",
    "bot_id" bot_id: &str = "null",
    "end_time" end_time: &str = "null",
    "start_time" start_time: &str = "null"
}

operation! {
    /// Makes a bot forget one conversation. Its risk is `dangerous`, and its grant `monitoring.session.reset`.
    MonitoringSession.reset("bot_id" bot_id: &str, "session_id" session_id: &str) -> MonitoringSessionResetCall = "monitoring.session.reset"
}

operation! {
    /// Lists recent sessions. Its risk is `read`, and its grant `monitoring.sessions`.
    Monitoring.sessions() -> MonitoringSessionsCall = "monitoring.sessions",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "is_active" is_active: bool = "null",
    "limit" limit: i64 = "100",
    "offset" offset: i64 = "0",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "start_time" start_time: &str = "null",
    "user_query" user_query: &str = "null"
}

operation! {
    /// Counts the tokens that models have used, by hour or by day. Its risk is `read`, and its grant `monitoring.tokens`.
    Monitoring.tokens() -> MonitoringTokensCall = "monitoring.tokens",
    "bot_ids" bot_ids: &[&str] = "null",
    "bucket" bucket: &str = "\"hour\"",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "mode" mode: &str = "\"all\"",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

operation! {
    /// Lists the calls of tools. Its risk is `read`, and its grant `monitoring.tool_calls`.
    Monitoring.tool_calls() -> MonitoringToolCallsCall = "monitoring.tool_calls",
    "bot_ids" bot_ids: &[&str] = "null",
    "end_time" end_time: &str = "null",
    "execution_statuses" execution_statuses: &[&str] = "null",
    "limit" limit: i64 = "100",
    "mode" mode: &str = "\"all\"",
    "offset" offset: i64 = "0",
    "pipeline_ids" pipeline_ids: &[&str] = "null",
    "session_ids" session_ids: &[&str] = "null",
    "start_time" start_time: &str = "null"
}

group! { Workspace.pipeline -> Pipeline = "pipeline" }
group! { Pipeline.chat -> PipelineChat = "pipeline.chat" }
operation! {
    /// Sends a message to everyone in a pipeline's web chat. Its risk is `dangerous`, and its grant `pipeline.chat.broadcast`.
    PipelineChat.broadcast("pipeline_uuid" pipeline_uuid: &str, "message" message: &str) -> PipelineChatBroadcastCall = "pipeline.chat.broadcast"
}

operation! {
    /// Lists who is connected to a pipeline's web chat. Its risk is `read`, and its grant `pipeline.chat.connections`.
    PipelineChat.connections("pipeline_uuid" pipeline_uuid: &str) -> PipelineChatConnectionsCall = "pipeline.chat.connections"
}

operation! {
    /// Reads the messages of a pipeline's web chat. Its risk is `read`, and its grant `pipeline.chat.history`.
    PipelineChat.history("pipeline_uuid" pipeline_uuid: &str, "session_type" session_type: &str) -> PipelineChatHistoryCall = "pipeline.chat.history"
}

operation! {
    /// Erases the messages of a pipeline's web chat. Its risk is `dangerous`, and its grant `pipeline.chat.reset`.
    PipelineChat.reset("pipeline_uuid" pipeline_uuid: &str, "session_type" session_type: &str) -> PipelineChatResetCall = "pipeline.chat.reset"
}

operation! {
    /// Makes a copy of a pipeline. Its risk is `write`, and its grant `pipeline.copy`.
    Pipeline.copy("pipeline_uuid" pipeline_uuid: &str) -> PipelineCopyCall = "pipeline.copy"
}

operation! {
    /// Creates a pipeline. Its risk is `write`, and its grant `pipeline.create`.
    Pipeline.create("pipeline_data" pipeline_data: impl serde::Serialize) -> PipelineCreateCall = "pipeline.create",
    "runner_id" runner_id: &str = "null"
}

operation! {
    /// Returns the configuration that a new pipeline starts with. Its risk is `read`, and its grant `pipeline.defaults`.
    Pipeline.defaults() -> PipelineDefaultsCall = "pipeline.defaults",
    "runner_id" runner_id: &str = "null"
}

operation! {
    /// Deletes a pipeline. Its risk is `dangerous`, and its grant `pipeline.delete`.
    Pipeline.delete("pipeline_uuid" pipeline_uuid: &str) -> PipelineDeleteCall = "pipeline.delete"
}

group! { Pipeline.extensions -> PipelineExtensions = "pipeline.extensions" }
operation! {
    /// Lists the plugins, MCP servers and skills that a pipeline may use. Its risk is `read`, and its grant `pipeline.extensions.get`.
    PipelineExtensions.get("pipeline_uuid" pipeline_uuid: &str) -> PipelineExtensionsGetCall = "pipeline.extensions.get"
}

operation! {
    /// Chooses the plugins, MCP servers and skills that a pipeline may use. Its risk is `write`, and its grant `pipeline.extensions.update`.
    PipelineExtensions.update("pipeline_uuid" pipeline_uuid: &str, "bound_plugins" bound_plugins: impl serde::Serialize) -> PipelineExtensionsUpdateCall = "pipeline.extensions.update",
    "allowed_platform_tools" allowed_platform_tools: &[&str] = "null",
    "bound_mcp_resources" bound_mcp_resources: impl serde::Serialize = "null",
    "bound_mcp_servers" bound_mcp_servers: &[&str] = "null",
    "bound_skills" bound_skills: &[&str] = "null",
    "enable_all_mcp_servers" enable_all_mcp_servers: bool = "true",
    "enable_all_plugins" enable_all_plugins: bool = "true",
    "enable_all_skills" enable_all_skills: bool = "true",
    "mcp_resource_agent_read_enabled" mcp_resource_agent_read_enabled: bool = "null",
    "workspace_operations" workspace_operations: &[&str] = "null"
}

operation! {
    /// Returns one pipeline with its configuration. Its risk is `read`, and its grant `pipeline.get`.
    Pipeline.get("pipeline_uuid" pipeline_uuid: &str) -> PipelineGetCall = "pipeline.get"
}

operation! {
    /// Lists the pipelines. Its risk is `read`, and its grant `pipeline.list`.
    Pipeline.list() -> PipelineListCall = "pipeline.list",
    "sort_by" sort_by: &str = "\"created_at\"",
    "sort_order" sort_order: &str = "\"DESC\""
}

operation! {
    /// Describes the settings that a pipeline can have. Its risk is `read`, and its grant `pipeline.metadata`.
    Pipeline.metadata() -> PipelineMetadataCall = "pipeline.metadata"
}

operation! {
    /// Passes one message through a pipeline, and returns the reply. Its risk is `write`, and its grant `pipeline.run`.
    Pipeline.run("pipeline_uuid" pipeline_uuid: &str, "text" text: &str) -> PipelineRunCall = "pipeline.run",
    "timeout" timeout: f64 = "60.0"
}

operation! {
    /// Changes a pipeline's name or configuration. Its risk is `write`, and its grant `pipeline.update`.
    Pipeline.update("pipeline_uuid" pipeline_uuid: &str, "pipeline_data" pipeline_data: impl serde::Serialize) -> PipelineUpdateCall = "pipeline.update"
}

group! { Workspace.plugin -> Plugin = "plugin" }
group! { Plugin.config -> PluginConfig = "plugin.config" }
operation! {
    /// Returns an installed plugin's configuration. Its risk is `read`, and its grant `plugin.config.get`.
    PluginConfig.get("author" author: &str, "plugin_name" plugin_name: &str) -> PluginConfigGetCall = "plugin.config.get"
}

operation! {
    /// Gives the address at which a plugin can be debugged. Its risk is `read`, and its grant `plugin.debug_info`.
    Plugin.debug_info() -> PluginDebugInfoCall = "plugin.debug_info"
}

operation! {
    /// Describes one installed plugin. Its risk is `read`, and its grant `plugin.get`.
    Plugin.get("author" author: &str, "plugin_name" plugin_name: &str) -> PluginGetCall = "plugin.get"
}

group! { Plugin.github -> PluginGithub = "plugin.github" }
operation! {
    /// Lists the files of a plugin's release on GitHub. Its risk is `read`, and its grant `plugin.github.assets`.
    PluginGithub.assets("owner" owner: &str, "repo" repo: &str, "release_id" release_id: i64) -> PluginGithubAssetsCall = "plugin.github.assets"
}

operation! {
    /// Lists the releases of a plugin's repository on GitHub. Its risk is `read`, and its grant `plugin.github.releases`.
    PluginGithub.releases("repo_url" repo_url: &str) -> PluginGithubReleasesCall = "plugin.github.releases"
}

operation! {
    /// Lists the installed plugins. Its risk is `read`, and its grant `plugin.list`.
    Plugin.list() -> PluginListCall = "plugin.list"
}

operation! {
    /// Reads the log of an installed plugin. Its risk is `read`, and its grant `plugin.logs`.
    Plugin.logs("author" author: &str, "plugin_name" plugin_name: &str) -> PluginLogsCall = "plugin.logs",
    "level" level: &str = "null",
    "limit" limit: i64 = "200"
}

operation! {
    /// Returns an installed plugin's README. Its risk is `read`, and its grant `plugin.readme`.
    Plugin.readme("author" author: &str, "plugin_name" plugin_name: &str) -> PluginReadmeCall = "plugin.readme",
    "language" language: &str = "\"en\""
}

group! { Workspace.provider -> Provider = "provider" }
operation! {
    /// Adds a model provider with its address and keys. Its risk is `write`, and its grant `provider.create`.
    Provider.create("provider_data" provider_data: impl serde::Serialize) -> ProviderCreateCall = "provider.create"
}

operation! {
    /// Deletes a model provider, and with `cascade` its models. Its risk is `dangerous`, and its grant `provider.delete`.
    Provider.delete("provider_uuid" provider_uuid: &str) -> ProviderDeleteCall = "provider.delete",
    "cascade" cascade: bool = "false"
}

operation! {
    /// Returns one model provider. Its risk is `read`, and its grant `provider.get`.
    Provider.get("provider_uuid" provider_uuid: &str) -> ProviderGetCall = "provider.get"
}

operation! {
    /// Lists the model providers. Its risk is `read`, and its grant `provider.list`.
    Provider.list() -> ProviderListCall = "provider.list"
}

group! { Provider.models -> ProviderModels = "provider.models" }
operation! {
    /// Counts a provider's models of each kind. Its risk is `read`, and its grant `provider.models.count`.
    ProviderModels.count("provider_uuid" provider_uuid: &str) -> ProviderModelsCountCall = "provider.models.count"
}

operation! {
    /// Asks a provider which models it offers. Its risk is `write`, and its grant `provider.models.scan`.
    ProviderModels.scan("provider_uuid" provider_uuid: &str) -> ProviderModelsScanCall = "provider.models.scan",
    "model_type" model_type: &str = "null"
}

operation! {
    /// Changes a model provider's name, address or keys. Its risk is `write`, and its grant `provider.update`.
    Provider.update("provider_uuid" provider_uuid: &str, "provider_data" provider_data: impl serde::Serialize) -> ProviderUpdateCall = "provider.update"
}

group! { Workspace.requester -> Requester = "requester" }
operation! {
    /// Describes one protocol for speaking to model providers. Its risk is `read`, and its grant `requester.get`.
    Requester.get("requester_name" requester_name: &str) -> RequesterGetCall = "requester.get"
}

operation! {
    /// Lists the protocols for speaking to model providers. Its risk is `read`, and its grant `requester.list`.
    Requester.list() -> RequesterListCall = "requester.list",
    "model_type" model_type: &str = "\"\""
}

group! { Workspace.skill -> Skill = "skill" }
operation! {
    /// Creates a skill from its name and instructions. Its risk is `write`, and its grant `skill.create`.
    Skill.create("data" data: impl serde::Serialize) -> SkillCreateCall = "skill.create"
}

operation! {
    /// Deletes a skill with all its files. Its risk is `dangerous`, and its grant `skill.delete`.
    Skill.delete("skill_name" skill_name: &str) -> SkillDeleteCall = "skill.delete"
}

group! { Skill.file -> SkillFile = "skill.file" }
operation! {
    /// Lists one folder of a skill. Its risk is `read`, and its grant `skill.file.list`.
    SkillFile.list("skill_name" skill_name: &str) -> SkillFileListCall = "skill.file.list",
    "include_hidden" include_hidden: bool = "false",
    "max_entries" max_entries: i64 = "200",
    "path" path: &str = "\".\""
}

operation! {
    /// Reads a text file of a skill. Its risk is `read`, and its grant `skill.file.read`.
    SkillFile.read("skill_name" skill_name: &str, "path" path: &str) -> SkillFileReadCall = "skill.file.read"
}

operation! {
    /// Creates or replaces a text file of a skill. Its risk is `write`, and its grant `skill.file.write`.
    SkillFile.write("skill_name" skill_name: &str, "path" path: &str, "content" content: &str, "base_revision" base_revision: Option<&str>) -> SkillFileWriteCall = "skill.file.write"
}

operation! {
    /// Returns one skill with its instructions. Its risk is `read`, and its grant `skill.get`.
    Skill.get("skill_name" skill_name: &str) -> SkillGetCall = "skill.get"
}

group! { Skill.github -> SkillGithub = "skill.github" }
operation! {
    /// Shows which skills a download from GitHub holds, without installing them. Its risk is `read`, and its grant `skill.github.preview`.
    SkillGithub.preview("data" data: impl serde::Serialize) -> SkillGithubPreviewCall = "skill.github.preview"
}

operation! {
    /// Lists the skills. Its risk is `read`, and its grant `skill.list`.
    Skill.list() -> SkillListCall = "skill.list"
}

operation! {
    /// Reads the skills from their files again, and lists them. Its risk is `write`, and its grant `skill.reload`.
    Skill.reload() -> SkillReloadCall = "skill.reload"
}

operation! {
    /// Changes a skill's description or instructions. Its risk is `write`, and its grant `skill.update`.
    Skill.update("skill_name" skill_name: &str, "data" data: impl serde::Serialize) -> SkillUpdateCall = "skill.update"
}

group! { Workspace.stats -> Stats = "stats" }
operation! {
    /// Gives the workspace's headline counts. Its risk is `read`, and its grant `stats.basic`.
    Stats.basic() -> StatsBasicCall = "stats.basic"
}

group! { Workspace.tool -> Tool = "tool" }
operation! {
    /// Describes one tool and its parameters. Its risk is `read`, and its grant `tool.get`.
    Tool.get("tool_name" tool_name: &str) -> ToolGetCall = "tool.get",
    "pipeline_uuid" pipeline_uuid: &str = "null"
}

operation! {
    /// Lists the tools, or those that one pipeline may use. Its risk is `read`, and its grant `tool.list`.
    Tool.list() -> ToolListCall = "tool.list",
    "pipeline_uuid" pipeline_uuid: &str = "null"
}
