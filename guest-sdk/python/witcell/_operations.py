"""A method for each operation. It is generated from the host's catalogue."""

# fmt: off
from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any

from ._workspace import Envelope, Gate, send


class Adapter:
    def get(self, *, adapter_name: str) -> Envelope:
        """Describes one chat platform adapter and its settings. Its risk is `read`."""
        return send("adapter.get", {"adapter_name": adapter_name})
    def list(self) -> Envelope:
        """Lists the adapters through which bots can reach chat platforms. Its risk is `read`."""
        return send("adapter.list", {})

class AgentRuns:
    def events(self, *, processor_id: str, run_id: str, after_sequence: int | None | EllipsisType = ...) -> Envelope:
        """Lists what happened in one run, oldest first. Its risk is `read`."""
        return send("agent.runs.events", {"processor_id": processor_id, "run_id": run_id, "after_sequence": after_sequence})
    def list(self, *, processor_id: str, before_id: int | None | EllipsisType = ...) -> Envelope:
        """Lists the runs of an agent or runner, newest first. Its risk is `read`."""
        return send("agent.runs.list", {"processor_id": processor_id, "before_id": before_id})

class Agent:
    def create(self, *, agent_data: Mapping[str, Any]) -> Envelope:
        """Creates an agent. Its risk is `write`."""
        return send("agent.create", {"agent_data": agent_data})
    def debug(self, *, agent_uuid: str, payload: Mapping[str, Any]) -> Envelope:
        """Runs an agent once on a made-up event, and returns what it did. Its risk is `write`."""
        return send("agent.debug", {"agent_uuid": agent_uuid, "payload": payload})
    def delete(self, *, agent_uuid: str) -> Envelope:
        """Deletes an agent. Its risk is `dangerous`."""
        return send("agent.delete", {"agent_uuid": agent_uuid})
    def get(self, *, agent_uuid: str) -> Envelope:
        """Returns one agent with its configuration. Its risk is `read`."""
        return send("agent.get", {"agent_uuid": agent_uuid})
    def list(self, *, sort_by: str | EllipsisType = ..., sort_order: str | EllipsisType = ...) -> Envelope:
        """Lists the agents. Its risk is `read`."""
        return send("agent.list", {"sort_by": sort_by, "sort_order": sort_order})
    def metadata(self) -> Envelope:
        """Lists the runners and settings that an agent can have. Its risk is `read`."""
        return send("agent.metadata", {})
    runs = AgentRuns()
    def update(self, *, agent_uuid: str, agent_data: Mapping[str, Any]) -> Envelope:
        """Changes an agent's name or configuration. Its risk is `write`."""
        return send("agent.update", {"agent_uuid": agent_uuid, "agent_data": agent_data})

class BotAdmins:
    def list(self, *, bot_uuid: str) -> Envelope:
        """Lists the chat users and groups that administer a bot. Its risk is `read`."""
        return send("bot.admins.list", {"bot_uuid": bot_uuid})

class BotGroupFilter:
    def apply(self, *, bot_uuid: str, disable_pipeline_at_bot: bool | EllipsisType = ...) -> Envelope:
        """Moves the group reply rules of a bot's pipelines into its routes. Its risk is `write`."""
        return send("bot.group_filter.apply", {"bot_uuid": bot_uuid, "disable_pipeline_at_bot": disable_pipeline_at_bot})
    def preview(self, *, bot_uuid: str) -> Envelope:
        """Shows what moving a bot's group reply rules would change. Its risk is `read`."""
        return send("bot.group_filter.preview", {"bot_uuid": bot_uuid})

class BotMessage:
    def send(self, *, bot_uuid: str, target_type: str, target_id: str, message_chain_data: Mapping[str, Any]) -> Envelope:
        """Sends a message to a person or a group in a bot's name. Its risk is `dangerous`."""
        return send("bot.message.send", {"bot_uuid": bot_uuid, "target_type": target_type, "target_id": target_id, "message_chain_data": message_chain_data})
    def test(self, *, bot_uuid: str, message: str) -> Envelope:
        """Feeds a test message to an HTTP bot, as if a user had sent it. Its risk is `write`."""
        return send("bot.message.test", {"bot_uuid": bot_uuid, "message": message})

class BotRoutes:
    def preview(self, *, bot_uuid: str, event_type: str, event_bindings: Sequence[Mapping[str, Any]] | None | EllipsisType = ..., event_context: Mapping[str, Any] | None | EllipsisType = ..., event_data: Mapping[str, Any] | None | EllipsisType = ...) -> Envelope:
        """Shows where a bot would route an event, without sending it. Its risk is `read`."""
        return send("bot.routes.preview", {"bot_uuid": bot_uuid, "event_type": event_type, "event_bindings": event_bindings, "event_context": event_context, "event_data": event_data})
    def status(self, *, bot_uuid: str) -> Envelope:
        """Reports what each of a bot's routes did last. Its risk is `read`."""
        return send("bot.routes.status", {"bot_uuid": bot_uuid})

class BotRuntime:
    def get(self, *, bot_uuid: str) -> Envelope:
        """Returns a bot with its account and webhook addresses. Its risk is `read`."""
        return send("bot.runtime.get", {"bot_uuid": bot_uuid})

class Bot:
    admins = BotAdmins()
    def create(self, *, bot_data: Mapping[str, Any]) -> Envelope:
        """Creates a bot on a chat platform. Its risk is `write`."""
        return send("bot.create", {"bot_data": bot_data})
    def delete(self, *, bot_uuid: str) -> Envelope:
        """Deletes a bot. Its risk is `dangerous`."""
        return send("bot.delete", {"bot_uuid": bot_uuid})
    def get(self, *, bot_uuid: str) -> Envelope:
        """Returns one bot with its settings. Its risk is `read`."""
        return send("bot.get", {"bot_uuid": bot_uuid})
    group_filter = BotGroupFilter()
    def list(self) -> Envelope:
        """Lists the bots. Its risk is `read`."""
        return send("bot.list", {})
    def logs(self, *, bot_uuid: str, from_index: int, max_count: int) -> Envelope:
        """Reads a running bot's event log. Its risk is `read`."""
        return send("bot.logs", {"bot_uuid": bot_uuid, "from_index": from_index, "max_count": max_count})
    message = BotMessage()
    routes = BotRoutes()
    runtime = BotRuntime()
    def update(self, *, bot_uuid: str, bot_data: Mapping[str, Any]) -> Envelope:
        """Changes a bot's name, settings or routes. Its risk is `write`."""
        return send("bot.update", {"bot_uuid": bot_uuid, "bot_data": bot_data})

class Extension:
    def list(self) -> Envelope:
        """Lists the plugins, MCP servers and skills together. Its risk is `read`."""
        return send("extension.list", {})

class KnowledgeBase:
    def create(self, *, kb_data: Mapping[str, Any]) -> Envelope:
        """Creates a knowledge base. Its risk is `write`."""
        return send("knowledge.base.create", {"kb_data": kb_data})
    def delete(self, *, kb_uuid: str) -> Envelope:
        """Deletes a knowledge base with all its files. Its risk is `dangerous`."""
        return send("knowledge.base.delete", {"kb_uuid": kb_uuid})
    def get(self, *, kb_uuid: str) -> Envelope:
        """Returns one knowledge base with its settings. Its risk is `read`."""
        return send("knowledge.base.get", {"kb_uuid": kb_uuid})
    def list(self) -> Envelope:
        """Lists the knowledge bases. Its risk is `read`."""
        return send("knowledge.base.list", {})
    def retrieve(self, *, kb_uuid: str, query: str, retrieval_settings: Mapping[str, Any] | None | EllipsisType = ...) -> Envelope:
        """Finds the passages of a knowledge base that best match a query. Its risk is `read`."""
        return send("knowledge.base.retrieve", {"kb_uuid": kb_uuid, "query": query, "retrieval_settings": retrieval_settings})
    def update(self, *, kb_uuid: str, kb_data: Mapping[str, Any]) -> Envelope:
        """Changes a knowledge base's name or search settings. Its risk is `write`."""
        return send("knowledge.base.update", {"kb_uuid": kb_uuid, "kb_data": kb_data})

class KnowledgeEngine:
    def creation_schema(self, *, plugin_id: str) -> Envelope:
        """Describes the settings that an engine takes for a new knowledge base. Its risk is `read`."""
        return send("knowledge.engine.creation_schema", {"plugin_id": plugin_id})
    def list(self) -> Envelope:
        """Lists the engines that can back a knowledge base. Its risk is `read`."""
        return send("knowledge.engine.list", {})
    def retrieval_schema(self, *, plugin_id: str) -> Envelope:
        """Describes the settings that an engine takes for a search. Its risk is `read`."""
        return send("knowledge.engine.retrieval_schema", {"plugin_id": plugin_id})

class KnowledgeFile:
    def delete(self, *, kb_uuid: str, file_id: str) -> Envelope:
        """Removes a file and its passages from a knowledge base. Its risk is `dangerous`."""
        return send("knowledge.file.delete", {"kb_uuid": kb_uuid, "file_id": file_id})
    def list(self, *, kb_uuid: str) -> Envelope:
        """Lists the files of a knowledge base. Its risk is `read`."""
        return send("knowledge.file.list", {"kb_uuid": kb_uuid})
    def store(self, *, kb_uuid: str, file_id: str, parser_plugin_id: str | None | EllipsisType = ...) -> Envelope:
        """Adds one of the plugin's blobs, named by `file_id`, to a knowledge base. Its risk is `write`."""
        return send("knowledge.file.store", {"kb_uuid": kb_uuid, "file_id": file_id, "parser_plugin_id": parser_plugin_id})

class KnowledgeParser:
    def list(self, *, mime_type: str | None | EllipsisType = ...) -> Envelope:
        """Lists the parsers that turn files into text. Its risk is `read`."""
        return send("knowledge.parser.list", {"mime_type": mime_type})

class Knowledge:
    base = KnowledgeBase()
    engine = KnowledgeEngine()
    file = KnowledgeFile()
    parser = KnowledgeParser()

class McpResource:
    def list(self, *, server_name: str) -> Envelope:
        """Lists the resources of an MCP server. Its risk is `read`."""
        return send("mcp.resource.list", {"server_name": server_name})
    def read(self, *, server_name: str, uri: str, include_blob: bool | EllipsisType = ..., max_bytes: int | None | EllipsisType = ...) -> Envelope:
        """Reads one resource of an MCP server. Its risk is `read`."""
        return send("mcp.resource.read", {"server_name": server_name, "uri": uri, "include_blob": include_blob, "max_bytes": max_bytes})
    def templates(self, *, server_name: str) -> Envelope:
        """Lists the resource templates of an MCP server. Its risk is `read`."""
        return send("mcp.resource.templates", {"server_name": server_name})

class McpServer:
    def delete(self, *, server_uuid: str) -> Envelope:
        """Removes an MCP server from the workspace. Its risk is `dangerous`."""
        return send("mcp.server.delete", {"server_uuid": server_uuid})
    def get(self, *, server_name: str) -> Envelope:
        """Returns one MCP server with its settings. Its risk is `read`."""
        return send("mcp.server.get", {"server_name": server_name})
    def list(self, *, contain_runtime_info: bool | EllipsisType = ...) -> Envelope:
        """Lists the MCP servers. Its risk is `read`."""
        return send("mcp.server.list", {"contain_runtime_info": contain_runtime_info})
    def logs(self, *, server_name: str, level: str | None | EllipsisType = ..., limit: int | EllipsisType = ...) -> Envelope:
        """Reads an MCP server's log. Its risk is `read`."""
        return send("mcp.server.logs", {"server_name": server_name, "level": level, "limit": limit})
    def runtime(self, *, server_name: str) -> Envelope:
        """Reports an MCP server's connection and tools. Its risk is `read`."""
        return send("mcp.server.runtime", {"server_name": server_name})
    def test(self, *, server_name: str, server_data: Mapping[str, Any]) -> Envelope:
        """Starts a connection test of an MCP server, or of the given settings for the name `_`. Its risk is `write`."""
        return send("mcp.server.test", {"server_name": server_name, "server_data": server_data})

class Mcp:
    resource = McpResource()
    server = McpServer()

class ModelEmbedding:
    def create(self, *, model_data: Mapping[str, Any]) -> Envelope:
        """Adds an embedding model to a provider. Its risk is `write`."""
        return send("model.embedding.create", {"model_data": model_data})
    def delete(self, *, model_uuid: str) -> Envelope:
        """Deletes an embedding model. Its risk is `dangerous`."""
        return send("model.embedding.delete", {"model_uuid": model_uuid})
    def get(self, *, model_uuid: str) -> Envelope:
        """Returns one embedding model. Its risk is `read`."""
        return send("model.embedding.get", {"model_uuid": model_uuid})
    def list(self) -> Envelope:
        """Lists the embedding models. Its risk is `read`."""
        return send("model.embedding.list", {})
    def list_by_provider(self, *, provider_uuid: str) -> Envelope:
        """Lists one provider's embedding models. Its risk is `read`."""
        return send("model.embedding.list_by_provider", {"provider_uuid": provider_uuid})
    def test(self, *, model_uuid: str, model_data: Mapping[str, Any]) -> Envelope:
        """Sends a test request to an embedding model. Its risk is `write`."""
        return send("model.embedding.test", {"model_uuid": model_uuid, "model_data": model_data})
    def update(self, *, model_uuid: str, model_data: Mapping[str, Any]) -> Envelope:
        """Changes an embedding model. Its risk is `write`."""
        return send("model.embedding.update", {"model_uuid": model_uuid, "model_data": model_data})

class ModelLlmDefault:
    def get(self) -> Envelope:
        """Names the language model that new agents start with. Its risk is `read`."""
        return send("model.llm.default.get", {})

class ModelLlmStarred:
    def get(self) -> Envelope:
        """Names the starred language model. Its risk is `read`."""
        return send("model.llm.starred.get", {})
    def set(self, *, model_uuid: str | None) -> Envelope:
        """Stars a language model, or none. Its risk is `write`."""
        return send("model.llm.starred.set", {"model_uuid": model_uuid})

class ModelLlm:
    def create(self, *, model_data: Mapping[str, Any], auto_set_to_default_pipeline: bool | EllipsisType = ...) -> Envelope:
        """Adds a language model to a provider. Its risk is `write`."""
        return send("model.llm.create", {"model_data": model_data, "auto_set_to_default_pipeline": auto_set_to_default_pipeline})
    default = ModelLlmDefault()
    def delete(self, *, model_uuid: str) -> Envelope:
        """Deletes a language model. Its risk is `dangerous`."""
        return send("model.llm.delete", {"model_uuid": model_uuid})
    def get(self, *, model_uuid: str) -> Envelope:
        """Returns one language model. Its risk is `read`."""
        return send("model.llm.get", {"model_uuid": model_uuid})
    def list(self) -> Envelope:
        """Lists the language models. Its risk is `read`."""
        return send("model.llm.list", {})
    def list_by_provider(self, *, provider_uuid: str) -> Envelope:
        """Lists one provider's language models. Its risk is `read`."""
        return send("model.llm.list_by_provider", {"provider_uuid": provider_uuid})
    starred = ModelLlmStarred()
    def test(self, *, model_uuid: str, model_data: Mapping[str, Any]) -> Envelope:
        """Sends a test request to a language model. Its risk is `write`."""
        return send("model.llm.test", {"model_uuid": model_uuid, "model_data": model_data})
    def update(self, *, model_uuid: str, model_data: Mapping[str, Any]) -> Envelope:
        """Changes a language model. Its risk is `write`."""
        return send("model.llm.update", {"model_uuid": model_uuid, "model_data": model_data})

class ModelRerank:
    def create(self, *, model_data: Mapping[str, Any]) -> Envelope:
        """Adds a reranking model to a provider. Its risk is `write`."""
        return send("model.rerank.create", {"model_data": model_data})
    def delete(self, *, model_uuid: str) -> Envelope:
        """Deletes a reranking model. Its risk is `dangerous`."""
        return send("model.rerank.delete", {"model_uuid": model_uuid})
    def get(self, *, model_uuid: str) -> Envelope:
        """Returns one reranking model. Its risk is `read`."""
        return send("model.rerank.get", {"model_uuid": model_uuid})
    def list(self) -> Envelope:
        """Lists the reranking models. Its risk is `read`."""
        return send("model.rerank.list", {})
    def list_by_provider(self, *, provider_uuid: str) -> Envelope:
        """Lists one provider's reranking models. Its risk is `read`."""
        return send("model.rerank.list_by_provider", {"provider_uuid": provider_uuid})
    def test(self, *, model_uuid: str, model_data: Mapping[str, Any]) -> Envelope:
        """Sends a test request to a reranking model. Its risk is `write`."""
        return send("model.rerank.test", {"model_uuid": model_uuid, "model_data": model_data})
    def update(self, *, model_uuid: str, model_data: Mapping[str, Any]) -> Envelope:
        """Changes a reranking model. Its risk is `write`."""
        return send("model.rerank.update", {"model_uuid": model_uuid, "model_data": model_data})

class Model:
    embedding = ModelEmbedding()
    llm = ModelLlm()
    rerank = ModelRerank()

class MonitoringExecution:
    def detail(self, *, source: str, execution_id: str, limit: int | EllipsisType = ..., offset: int | EllipsisType = ..., section: str | None | EllipsisType = ...) -> Envelope:
        """Returns all that is recorded of one execution. Its risk is `read`."""
        return send("monitoring.execution.detail", {"source": source, "execution_id": execution_id, "limit": limit, "offset": offset, "section": section})

class MonitoringFeedback:
    def list(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., feedback_type: int | None | EllipsisType = ..., limit: int | EllipsisType = ..., mode: str | EllipsisType = ..., offset: int | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Lists users' ratings of replies. Its risk is `read`."""
        return send("monitoring.feedback.list", {"bot_ids": bot_ids, "end_time": end_time, "execution_statuses": execution_statuses, "feedback_type": feedback_type, "limit": limit, "mode": mode, "offset": offset, "pipeline_ids": pipeline_ids, "start_time": start_time})
    def stats(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., mode: str | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Counts users' likes and dislikes. Its risk is `read`."""
        return send("monitoring.feedback.stats", {"bot_ids": bot_ids, "end_time": end_time, "execution_statuses": execution_statuses, "mode": mode, "pipeline_ids": pipeline_ids, "start_time": start_time})

class MonitoringMessage:
    def detail(self, *, message_id: str) -> Envelope:
        """Returns one chat message with the calls and errors that it caused. Its risk is `read`."""
        return send("monitoring.message.detail", {"message_id": message_id})

class MonitoringSession:
    def analysis(self, *, session_id: str, bot_id: str | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Sums up what happened in one session. Its risk is `read`."""
        return send("monitoring.session.analysis", {"session_id": session_id, "bot_id": bot_id, "end_time": end_time, "start_time": start_time})
    def reset(self, *, bot_id: str, session_id: str) -> Envelope:
        """Makes a bot forget one conversation. Its risk is `dangerous`."""
        return send("monitoring.session.reset", {"bot_id": bot_id, "session_id": session_id})

class Monitoring:
    def embedding_calls(self, *, end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., knowledge_base_id: str | None | EllipsisType = ..., limit: int | EllipsisType = ..., mode: str | EllipsisType = ..., offset: int | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Lists the requests made to embedding models. Its risk is `read`."""
        return send("monitoring.embedding_calls", {"end_time": end_time, "execution_statuses": execution_statuses, "knowledge_base_id": knowledge_base_id, "limit": limit, "mode": mode, "offset": offset, "start_time": start_time})
    def errors(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., limit: int | EllipsisType = ..., mode: str | EllipsisType = ..., offset: int | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Lists recent failures. Its risk is `read`."""
        return send("monitoring.errors", {"bot_ids": bot_ids, "end_time": end_time, "execution_statuses": execution_statuses, "limit": limit, "mode": mode, "offset": offset, "pipeline_ids": pipeline_ids, "start_time": start_time})
    execution = MonitoringExecution()
    def executions(self, *, agent_ids: Sequence[str] | None | EllipsisType = ..., bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., include_summary: bool | EllipsisType = ..., limit: int | EllipsisType = ..., mode: str | EllipsisType = ..., offset: int | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., source: str | EllipsisType = ..., start_time: str | None | EllipsisType = ..., statuses: Sequence[str] | None | EllipsisType = ...) -> Envelope:
        """Lists recent executions and how they ended. Its risk is `read`."""
        return send("monitoring.executions", {"agent_ids": agent_ids, "bot_ids": bot_ids, "end_time": end_time, "include_summary": include_summary, "limit": limit, "mode": mode, "offset": offset, "pipeline_ids": pipeline_ids, "source": source, "start_time": start_time, "statuses": statuses})
    feedback = MonitoringFeedback()
    def inflight(self, *, previous: Sequence[Mapping[str, Any]] | None | EllipsisType = ...) -> Envelope:
        """Reports the work that is running or queued now. Its risk is `read`."""
        return send("monitoring.inflight", {"previous": previous})
    def llm_calls(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., limit: int | EllipsisType = ..., mode: str | EllipsisType = ..., offset: int | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Lists the requests made to language models. Its risk is `read`."""
        return send("monitoring.llm_calls", {"bot_ids": bot_ids, "end_time": end_time, "execution_statuses": execution_statuses, "limit": limit, "mode": mode, "offset": offset, "pipeline_ids": pipeline_ids, "start_time": start_time})
    message = MonitoringMessage()
    def messages(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., limit: int | EllipsisType = ..., mode: str | EllipsisType = ..., offset: int | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., session_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Lists chat messages, with their text. Its risk is `read`."""
        return send("monitoring.messages", {"bot_ids": bot_ids, "end_time": end_time, "execution_statuses": execution_statuses, "limit": limit, "mode": mode, "offset": offset, "pipeline_ids": pipeline_ids, "session_ids": session_ids, "start_time": start_time})
    def overview(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., mode: str | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Sums up the activity of a period. Its risk is `read`."""
        return send("monitoring.overview", {"bot_ids": bot_ids, "end_time": end_time, "execution_statuses": execution_statuses, "mode": mode, "pipeline_ids": pipeline_ids, "start_time": start_time})
    session = MonitoringSession()
    def sessions(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., is_active: bool | None | EllipsisType = ..., limit: int | EllipsisType = ..., offset: int | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ..., user_query: str | None | EllipsisType = ...) -> Envelope:
        """Lists recent sessions. Its risk is `read`."""
        return send("monitoring.sessions", {"bot_ids": bot_ids, "end_time": end_time, "is_active": is_active, "limit": limit, "offset": offset, "pipeline_ids": pipeline_ids, "start_time": start_time, "user_query": user_query})
    def tokens(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., bucket: str | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., mode: str | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Counts the tokens that models have used, by hour or by day. Its risk is `read`."""
        return send("monitoring.tokens", {"bot_ids": bot_ids, "bucket": bucket, "end_time": end_time, "execution_statuses": execution_statuses, "mode": mode, "pipeline_ids": pipeline_ids, "start_time": start_time})
    def tool_calls(self, *, bot_ids: Sequence[str] | None | EllipsisType = ..., end_time: str | None | EllipsisType = ..., execution_statuses: Sequence[str] | None | EllipsisType = ..., limit: int | EllipsisType = ..., mode: str | EllipsisType = ..., offset: int | EllipsisType = ..., pipeline_ids: Sequence[str] | None | EllipsisType = ..., session_ids: Sequence[str] | None | EllipsisType = ..., start_time: str | None | EllipsisType = ...) -> Envelope:
        """Lists the calls of tools. Its risk is `read`."""
        return send("monitoring.tool_calls", {"bot_ids": bot_ids, "end_time": end_time, "execution_statuses": execution_statuses, "limit": limit, "mode": mode, "offset": offset, "pipeline_ids": pipeline_ids, "session_ids": session_ids, "start_time": start_time})

class PipelineChat:
    def broadcast(self, *, pipeline_uuid: str, message: str) -> Envelope:
        """Sends a message to everyone in a pipeline's web chat. Its risk is `dangerous`."""
        return send("pipeline.chat.broadcast", {"pipeline_uuid": pipeline_uuid, "message": message})
    def connections(self, *, pipeline_uuid: str) -> Envelope:
        """Lists who is connected to a pipeline's web chat. Its risk is `read`."""
        return send("pipeline.chat.connections", {"pipeline_uuid": pipeline_uuid})
    def history(self, *, pipeline_uuid: str, session_type: str) -> Envelope:
        """Reads the messages of a pipeline's web chat. Its risk is `read`."""
        return send("pipeline.chat.history", {"pipeline_uuid": pipeline_uuid, "session_type": session_type})
    def reset(self, *, pipeline_uuid: str, session_type: str) -> Envelope:
        """Erases the messages of a pipeline's web chat. Its risk is `dangerous`."""
        return send("pipeline.chat.reset", {"pipeline_uuid": pipeline_uuid, "session_type": session_type})

class PipelineExtensions:
    def get(self, *, pipeline_uuid: str) -> Envelope:
        """Lists the plugins, MCP servers and skills that a pipeline may use. Its risk is `read`."""
        return send("pipeline.extensions.get", {"pipeline_uuid": pipeline_uuid})
    def update(self, *, pipeline_uuid: str, bound_plugins: Sequence[Mapping[str, Any]], allowed_platform_tools: Sequence[str] | None | EllipsisType = ..., bound_mcp_resources: Sequence[Mapping[str, Any]] | None | EllipsisType = ..., bound_mcp_servers: Sequence[str] | None | EllipsisType = ..., bound_skills: Sequence[str] | None | EllipsisType = ..., enable_all_mcp_servers: bool | EllipsisType = ..., enable_all_plugins: bool | EllipsisType = ..., enable_all_skills: bool | EllipsisType = ..., mcp_resource_agent_read_enabled: bool | None | EllipsisType = ..., workspace_operations: Sequence[str] | None | EllipsisType = ...) -> Envelope:
        """Chooses the plugins, MCP servers and skills that a pipeline may use. Its risk is `write`."""
        return send("pipeline.extensions.update", {"pipeline_uuid": pipeline_uuid, "bound_plugins": bound_plugins, "allowed_platform_tools": allowed_platform_tools, "bound_mcp_resources": bound_mcp_resources, "bound_mcp_servers": bound_mcp_servers, "bound_skills": bound_skills, "enable_all_mcp_servers": enable_all_mcp_servers, "enable_all_plugins": enable_all_plugins, "enable_all_skills": enable_all_skills, "mcp_resource_agent_read_enabled": mcp_resource_agent_read_enabled, "workspace_operations": workspace_operations})

class Pipeline:
    chat = PipelineChat()
    def copy(self, *, pipeline_uuid: str) -> Envelope:
        """Makes a copy of a pipeline. Its risk is `write`."""
        return send("pipeline.copy", {"pipeline_uuid": pipeline_uuid})
    def create(self, *, pipeline_data: Mapping[str, Any], runner_id: str | None | EllipsisType = ...) -> Envelope:
        """Creates a pipeline. Its risk is `write`."""
        return send("pipeline.create", {"pipeline_data": pipeline_data, "runner_id": runner_id})
    def defaults(self, *, runner_id: str | None | EllipsisType = ...) -> Envelope:
        """Returns the configuration that a new pipeline starts with. Its risk is `read`."""
        return send("pipeline.defaults", {"runner_id": runner_id})
    def delete(self, *, pipeline_uuid: str) -> Envelope:
        """Deletes a pipeline. Its risk is `dangerous`."""
        return send("pipeline.delete", {"pipeline_uuid": pipeline_uuid})
    extensions = PipelineExtensions()
    def get(self, *, pipeline_uuid: str) -> Envelope:
        """Returns one pipeline with its configuration. Its risk is `read`."""
        return send("pipeline.get", {"pipeline_uuid": pipeline_uuid})
    def list(self, *, sort_by: str | EllipsisType = ..., sort_order: str | EllipsisType = ...) -> Envelope:
        """Lists the pipelines. Its risk is `read`."""
        return send("pipeline.list", {"sort_by": sort_by, "sort_order": sort_order})
    def metadata(self) -> Envelope:
        """Describes the settings that a pipeline can have. Its risk is `read`."""
        return send("pipeline.metadata", {})
    def run(self, *, pipeline_uuid: str, text: str, timeout: float | EllipsisType = ...) -> Envelope:
        """Passes one message through a pipeline, and returns the reply. Its risk is `write`."""
        return send("pipeline.run", {"pipeline_uuid": pipeline_uuid, "text": text, "timeout": timeout})
    def update(self, *, pipeline_uuid: str, pipeline_data: Mapping[str, Any]) -> Envelope:
        """Changes a pipeline's name or configuration. Its risk is `write`."""
        return send("pipeline.update", {"pipeline_uuid": pipeline_uuid, "pipeline_data": pipeline_data})

class PluginConfig:
    def get(self, *, author: str, plugin_name: str) -> Envelope:
        """Returns an installed plugin's configuration. Its risk is `read`."""
        return send("plugin.config.get", {"author": author, "plugin_name": plugin_name})

class PluginGithub:
    def assets(self, *, owner: str, repo: str, release_id: int) -> Envelope:
        """Lists the files of a plugin's release on GitHub. Its risk is `read`."""
        return send("plugin.github.assets", {"owner": owner, "repo": repo, "release_id": release_id})
    def releases(self, *, repo_url: str) -> Envelope:
        """Lists the releases of a plugin's repository on GitHub. Its risk is `read`."""
        return send("plugin.github.releases", {"repo_url": repo_url})

class Plugin:
    config = PluginConfig()
    def debug_info(self) -> Envelope:
        """Gives the address at which a plugin can be debugged. Its risk is `read`."""
        return send("plugin.debug_info", {})
    def get(self, *, author: str, plugin_name: str) -> Envelope:
        """Describes one installed plugin. Its risk is `read`."""
        return send("plugin.get", {"author": author, "plugin_name": plugin_name})
    github = PluginGithub()
    def list(self) -> Envelope:
        """Lists the installed plugins. Its risk is `read`."""
        return send("plugin.list", {})
    def logs(self, *, author: str, plugin_name: str, level: str | None | EllipsisType = ..., limit: int | EllipsisType = ...) -> Envelope:
        """Reads the log of an installed plugin. Its risk is `read`."""
        return send("plugin.logs", {"author": author, "plugin_name": plugin_name, "level": level, "limit": limit})
    def readme(self, *, author: str, plugin_name: str, language: str | EllipsisType = ...) -> Envelope:
        """Returns an installed plugin's README. Its risk is `read`."""
        return send("plugin.readme", {"author": author, "plugin_name": plugin_name, "language": language})

class ProviderModels:
    def count(self, *, provider_uuid: str) -> Envelope:
        """Counts a provider's models of each kind. Its risk is `read`."""
        return send("provider.models.count", {"provider_uuid": provider_uuid})
    def scan(self, *, provider_uuid: str, model_type: str | None | EllipsisType = ...) -> Envelope:
        """Asks a provider which models it offers. Its risk is `write`."""
        return send("provider.models.scan", {"provider_uuid": provider_uuid, "model_type": model_type})

class Provider:
    def create(self, *, provider_data: Mapping[str, Any]) -> Envelope:
        """Adds a model provider with its address and keys. Its risk is `write`."""
        return send("provider.create", {"provider_data": provider_data})
    def delete(self, *, provider_uuid: str, cascade: bool | EllipsisType = ...) -> Envelope:
        """Deletes a model provider, and with `cascade` its models. Its risk is `dangerous`."""
        return send("provider.delete", {"provider_uuid": provider_uuid, "cascade": cascade})
    def get(self, *, provider_uuid: str) -> Envelope:
        """Returns one model provider. Its risk is `read`."""
        return send("provider.get", {"provider_uuid": provider_uuid})
    def list(self) -> Envelope:
        """Lists the model providers. Its risk is `read`."""
        return send("provider.list", {})
    models = ProviderModels()
    def update(self, *, provider_uuid: str, provider_data: Mapping[str, Any]) -> Envelope:
        """Changes a model provider's name, address or keys. Its risk is `write`."""
        return send("provider.update", {"provider_uuid": provider_uuid, "provider_data": provider_data})

class Requester:
    def get(self, *, requester_name: str) -> Envelope:
        """Describes one protocol for speaking to model providers. Its risk is `read`."""
        return send("requester.get", {"requester_name": requester_name})
    def list(self, *, model_type: str | EllipsisType = ...) -> Envelope:
        """Lists the protocols for speaking to model providers. Its risk is `read`."""
        return send("requester.list", {"model_type": model_type})

class SkillFile:
    def list(self, *, skill_name: str, include_hidden: bool | EllipsisType = ..., max_entries: int | EllipsisType = ..., path: str | EllipsisType = ...) -> Envelope:
        """Lists one folder of a skill. Its risk is `read`."""
        return send("skill.file.list", {"skill_name": skill_name, "include_hidden": include_hidden, "max_entries": max_entries, "path": path})
    def read(self, *, skill_name: str, path: str) -> Envelope:
        """Reads a text file of a skill. Its risk is `read`."""
        return send("skill.file.read", {"skill_name": skill_name, "path": path})
    def write(self, *, skill_name: str, path: str, content: str, base_revision: str | None) -> Envelope:
        """Creates or replaces a text file of a skill. Its risk is `write`."""
        return send("skill.file.write", {"skill_name": skill_name, "path": path, "content": content, "base_revision": base_revision})

class SkillGithub:
    def preview(self, *, data: Mapping[str, Any]) -> Envelope:
        """Shows which skills a download from GitHub holds, without installing them. Its risk is `read`."""
        return send("skill.github.preview", {"data": data})

class Skill:
    def create(self, *, data: Mapping[str, Any]) -> Envelope:
        """Creates a skill from its name and instructions. Its risk is `write`."""
        return send("skill.create", {"data": data})
    def delete(self, *, skill_name: str) -> Envelope:
        """Deletes a skill with all its files. Its risk is `dangerous`."""
        return send("skill.delete", {"skill_name": skill_name})
    file = SkillFile()
    def get(self, *, skill_name: str) -> Envelope:
        """Returns one skill with its instructions. Its risk is `read`."""
        return send("skill.get", {"skill_name": skill_name})
    github = SkillGithub()
    def list(self) -> Envelope:
        """Lists the skills. Its risk is `read`."""
        return send("skill.list", {})
    def reload(self) -> Envelope:
        """Reads the skills from their files again, and lists them. Its risk is `write`."""
        return send("skill.reload", {})
    def update(self, *, skill_name: str, data: Mapping[str, Any]) -> Envelope:
        """Changes a skill's description or instructions. Its risk is `write`."""
        return send("skill.update", {"skill_name": skill_name, "data": data})

class Stats:
    def basic(self) -> Envelope:
        """Gives the workspace's headline counts. Its risk is `read`."""
        return send("stats.basic", {})

class Tool:
    def get(self, *, tool_name: str, pipeline_uuid: str | None | EllipsisType = ...) -> Envelope:
        """Describes one tool and its parameters. Its risk is `read`."""
        return send("tool.get", {"tool_name": tool_name, "pipeline_uuid": pipeline_uuid})
    def list(self, *, pipeline_uuid: str | None | EllipsisType = ...) -> Envelope:
        """Lists the tools, or those that one pipeline may use. Its risk is `read`."""
        return send("tool.list", {"pipeline_uuid": pipeline_uuid})

class Workspace(Gate):
    adapter = Adapter()
    agent = Agent()
    bot = Bot()
    extension = Extension()
    knowledge = Knowledge()
    mcp = Mcp()
    model = Model()
    monitoring = Monitoring()
    pipeline = Pipeline()
    plugin = Plugin()
    provider = Provider()
    requester = Requester()
    skill = Skill()
    stats = Stats()
    tool = Tool()
