// A method for each operation. It is generated from the host's catalogue.

import { call, gate } from "./workspace.js";

export const workspace = {
  ...gate,
  adapter: {
    /** Describes one chat platform adapter and its settings. Its risk is `read`. @param {{ adapter_name: string }} args */
    get: (args) => call("adapter.get", args),
    /** Lists the adapters through which bots can reach chat platforms. Its risk is `read`. */
    list: () => call("adapter.list"),
  },
  agent: {
    /** Creates an agent. Its risk is `write`. @param {{ agent_data: object }} args */
    create: (args) => call("agent.create", args),
    /** Runs an agent once on a made-up event, and returns what it did. Its risk is `write`. @param {{ agent_uuid: string, payload: object }} args */
    debug: (args) => call("agent.debug", args),
    /** Deletes an agent. Its risk is `dangerous`. @param {{ agent_uuid: string }} args */
    delete: (args) => call("agent.delete", args),
    /** Returns one agent with its configuration. Its risk is `read`. @param {{ agent_uuid: string }} args */
    get: (args) => call("agent.get", args),
    /** Lists the agents. Its risk is `read`. @param {{ sort_by?: string, sort_order?: string }} [args] */
    list: (args) => call("agent.list", args),
    /** Lists the runners and settings that an agent can have. Its risk is `read`. */
    metadata: () => call("agent.metadata"),
    runs: {
      /** Lists what happened in one run, oldest first. Its risk is `read`. @param {{ processor_id: string, run_id: string, after_sequence?: number | null }} args */
      events: (args) => call("agent.runs.events", args),
      /** Lists the runs of an agent or runner, newest first. Its risk is `read`. @param {{ processor_id: string, before_id?: number | null }} args */
      list: (args) => call("agent.runs.list", args),
    },
    /** Changes an agent's name or configuration. Its risk is `write`. @param {{ agent_uuid: string, agent_data: object }} args */
    update: (args) => call("agent.update", args),
  },
  bot: {
    admins: {
      /** Lists the chat users and groups that administer a bot. Its risk is `read`. @param {{ bot_uuid: string }} args */
      list: (args) => call("bot.admins.list", args),
    },
    /** Creates a bot on a chat platform. Its risk is `write`. @param {{ bot_data: object }} args */
    create: (args) => call("bot.create", args),
    /** Deletes a bot. Its risk is `dangerous`. @param {{ bot_uuid: string }} args */
    delete: (args) => call("bot.delete", args),
    /** Returns one bot with its settings. Its risk is `read`. @param {{ bot_uuid: string }} args */
    get: (args) => call("bot.get", args),
    group_filter: {
      /** Moves the group reply rules of a bot's pipelines into its routes. Its risk is `write`. @param {{ bot_uuid: string, disable_pipeline_at_bot?: boolean }} args */
      apply: (args) => call("bot.group_filter.apply", args),
      /** Shows what moving a bot's group reply rules would change. Its risk is `read`. @param {{ bot_uuid: string }} args */
      preview: (args) => call("bot.group_filter.preview", args),
    },
    /** Lists the bots. Its risk is `read`. */
    list: () => call("bot.list"),
    /** Reads a running bot's event log. Its risk is `read`. @param {{ bot_uuid: string, from_index: number, max_count: number }} args */
    logs: (args) => call("bot.logs", args),
    message: {
      /** Sends a message to a person or a group in a bot's name. Its risk is `dangerous`. @param {{ bot_uuid: string, target_type: string, target_id: string, message_chain_data: object }} args */
      send: (args) => call("bot.message.send", args),
      /** Feeds a test message to an HTTP bot, as if a user had sent it. Its risk is `write`. @param {{ bot_uuid: string, message: string }} args */
      test: (args) => call("bot.message.test", args),
    },
    routes: {
      /** Shows where a bot would route an event, without sending it. Its risk is `read`. @param {{ bot_uuid: string, event_type: string, event_bindings?: Array<object> | null, event_context?: object | null, event_data?: object | null }} args */
      preview: (args) => call("bot.routes.preview", args),
      /** Reports what each of a bot's routes did last. Its risk is `read`. @param {{ bot_uuid: string }} args */
      status: (args) => call("bot.routes.status", args),
    },
    runtime: {
      /** Returns a bot with its account and webhook addresses. Its risk is `read`. @param {{ bot_uuid: string }} args */
      get: (args) => call("bot.runtime.get", args),
    },
    /** Changes a bot's name, settings or routes. Its risk is `write`. @param {{ bot_uuid: string, bot_data: object }} args */
    update: (args) => call("bot.update", args),
  },
  extension: {
    /** Lists the plugins, MCP servers and skills together. Its risk is `read`. */
    list: () => call("extension.list"),
  },
  knowledge: {
    base: {
      /** Creates a knowledge base. Its risk is `write`. @param {{ kb_data: object }} args */
      create: (args) => call("knowledge.base.create", args),
      /** Deletes a knowledge base with all its files. Its risk is `dangerous`. @param {{ kb_uuid: string }} args */
      delete: (args) => call("knowledge.base.delete", args),
      /** Returns one knowledge base with its settings. Its risk is `read`. @param {{ kb_uuid: string }} args */
      get: (args) => call("knowledge.base.get", args),
      /** Lists the knowledge bases. Its risk is `read`. */
      list: () => call("knowledge.base.list"),
      /** Finds the passages of a knowledge base that best match a query. Its risk is `read`. @param {{ kb_uuid: string, query: string, retrieval_settings?: object | null }} args */
      retrieve: (args) => call("knowledge.base.retrieve", args),
      /** Changes a knowledge base's name or search settings. Its risk is `write`. @param {{ kb_uuid: string, kb_data: object }} args */
      update: (args) => call("knowledge.base.update", args),
    },
    engine: {
      /** Describes the settings that an engine takes for a new knowledge base. Its risk is `read`. @param {{ plugin_id: string }} args */
      creation_schema: (args) => call("knowledge.engine.creation_schema", args),
      /** Lists the engines that can back a knowledge base. Its risk is `read`. */
      list: () => call("knowledge.engine.list"),
      /** Describes the settings that an engine takes for a search. Its risk is `read`. @param {{ plugin_id: string }} args */
      retrieval_schema: (args) => call("knowledge.engine.retrieval_schema", args),
    },
    file: {
      /** Removes a file and its passages from a knowledge base. Its risk is `dangerous`. @param {{ kb_uuid: string, file_id: string }} args */
      delete: (args) => call("knowledge.file.delete", args),
      /** Lists the files of a knowledge base. Its risk is `read`. @param {{ kb_uuid: string }} args */
      list: (args) => call("knowledge.file.list", args),
      /** Adds one of the plugin's blobs, named by `file_id`, to a knowledge base. Its risk is `write`. @param {{ kb_uuid: string, file_id: string, parser_plugin_id?: string | null }} args */
      store: (args) => call("knowledge.file.store", args),
    },
    parser: {
      /** Lists the parsers that turn files into text. Its risk is `read`. @param {{ mime_type?: string | null }} [args] */
      list: (args) => call("knowledge.parser.list", args),
    },
  },
  mcp: {
    resource: {
      /** Lists the resources of an MCP server. Its risk is `read`. @param {{ server_name: string }} args */
      list: (args) => call("mcp.resource.list", args),
      /** Reads one resource of an MCP server. Its risk is `read`. @param {{ server_name: string, uri: string, include_blob?: boolean, max_bytes?: number | null }} args */
      read: (args) => call("mcp.resource.read", args),
      /** Lists the resource templates of an MCP server. Its risk is `read`. @param {{ server_name: string }} args */
      templates: (args) => call("mcp.resource.templates", args),
    },
    server: {
      /** Removes an MCP server from the workspace. Its risk is `dangerous`. @param {{ server_uuid: string }} args */
      delete: (args) => call("mcp.server.delete", args),
      /** Returns one MCP server with its settings. Its risk is `read`. @param {{ server_name: string }} args */
      get: (args) => call("mcp.server.get", args),
      /** Lists the MCP servers. Its risk is `read`. @param {{ contain_runtime_info?: boolean }} [args] */
      list: (args) => call("mcp.server.list", args),
      /** Reads an MCP server's log. Its risk is `read`. @param {{ server_name: string, level?: string | null, limit?: number }} args */
      logs: (args) => call("mcp.server.logs", args),
      /** Reports an MCP server's connection and tools. Its risk is `read`. @param {{ server_name: string }} args */
      runtime: (args) => call("mcp.server.runtime", args),
      /** Starts a connection test of an MCP server, or of the given settings for the name `_`. Its risk is `write`. @param {{ server_name: string, server_data: object }} args */
      test: (args) => call("mcp.server.test", args),
    },
  },
  model: {
    embedding: {
      /** Adds an embedding model to a provider. Its risk is `write`. @param {{ model_data: object }} args */
      create: (args) => call("model.embedding.create", args),
      /** Deletes an embedding model. Its risk is `dangerous`. @param {{ model_uuid: string }} args */
      delete: (args) => call("model.embedding.delete", args),
      /** Returns one embedding model. Its risk is `read`. @param {{ model_uuid: string }} args */
      get: (args) => call("model.embedding.get", args),
      /** Lists the embedding models. Its risk is `read`. */
      list: () => call("model.embedding.list"),
      /** Lists one provider's embedding models. Its risk is `read`. @param {{ provider_uuid: string }} args */
      list_by_provider: (args) => call("model.embedding.list_by_provider", args),
      /** Sends a test request to an embedding model. Its risk is `write`. @param {{ model_uuid: string, model_data: object }} args */
      test: (args) => call("model.embedding.test", args),
      /** Changes an embedding model. Its risk is `write`. @param {{ model_uuid: string, model_data: object }} args */
      update: (args) => call("model.embedding.update", args),
    },
    llm: {
      /** Adds a language model to a provider. Its risk is `write`. @param {{ model_data: object, auto_set_to_default_pipeline?: boolean }} args */
      create: (args) => call("model.llm.create", args),
      default: {
        /** Names the language model that new agents start with. Its risk is `read`. */
        get: () => call("model.llm.default.get"),
      },
      /** Deletes a language model. Its risk is `dangerous`. @param {{ model_uuid: string }} args */
      delete: (args) => call("model.llm.delete", args),
      /** Returns one language model. Its risk is `read`. @param {{ model_uuid: string }} args */
      get: (args) => call("model.llm.get", args),
      /** Lists the language models. Its risk is `read`. */
      list: () => call("model.llm.list"),
      /** Lists one provider's language models. Its risk is `read`. @param {{ provider_uuid: string }} args */
      list_by_provider: (args) => call("model.llm.list_by_provider", args),
      starred: {
        /** Names the starred language model. Its risk is `read`. */
        get: () => call("model.llm.starred.get"),
        /** Stars a language model, or none. Its risk is `write`. @param {{ model_uuid: string | null }} args */
        set: (args) => call("model.llm.starred.set", args),
      },
      /** Sends a test request to a language model. Its risk is `write`. @param {{ model_uuid: string, model_data: object }} args */
      test: (args) => call("model.llm.test", args),
      /** Changes a language model. Its risk is `write`. @param {{ model_uuid: string, model_data: object }} args */
      update: (args) => call("model.llm.update", args),
    },
    rerank: {
      /** Adds a reranking model to a provider. Its risk is `write`. @param {{ model_data: object }} args */
      create: (args) => call("model.rerank.create", args),
      /** Deletes a reranking model. Its risk is `dangerous`. @param {{ model_uuid: string }} args */
      delete: (args) => call("model.rerank.delete", args),
      /** Returns one reranking model. Its risk is `read`. @param {{ model_uuid: string }} args */
      get: (args) => call("model.rerank.get", args),
      /** Lists the reranking models. Its risk is `read`. */
      list: () => call("model.rerank.list"),
      /** Lists one provider's reranking models. Its risk is `read`. @param {{ provider_uuid: string }} args */
      list_by_provider: (args) => call("model.rerank.list_by_provider", args),
      /** Sends a test request to a reranking model. Its risk is `write`. @param {{ model_uuid: string, model_data: object }} args */
      test: (args) => call("model.rerank.test", args),
      /** Changes a reranking model. Its risk is `write`. @param {{ model_uuid: string, model_data: object }} args */
      update: (args) => call("model.rerank.update", args),
    },
  },
  monitoring: {
    /** Lists the requests made to embedding models. Its risk is `read`. @param {{ end_time?: string | null, execution_statuses?: Array<string> | null, knowledge_base_id?: string | null, limit?: number, mode?: string, offset?: number, start_time?: string | null }} [args] */
    embedding_calls: (args) => call("monitoring.embedding_calls", args),
    /** Lists recent failures. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, execution_statuses?: Array<string> | null, limit?: number, mode?: string, offset?: number, pipeline_ids?: Array<string> | null, start_time?: string | null }} [args] */
    errors: (args) => call("monitoring.errors", args),
    execution: {
      /** Returns all that is recorded of one execution. Its risk is `read`. @param {{ source: string, execution_id: string, limit?: number, offset?: number, section?: string | null }} args */
      detail: (args) => call("monitoring.execution.detail", args),
    },
    /** Lists recent executions and how they ended. Its risk is `read`. @param {{ agent_ids?: Array<string> | null, bot_ids?: Array<string> | null, end_time?: string | null, include_summary?: boolean, limit?: number, mode?: string, offset?: number, pipeline_ids?: Array<string> | null, source?: string, start_time?: string | null, statuses?: Array<string> | null }} [args] */
    executions: (args) => call("monitoring.executions", args),
    feedback: {
      /** Lists users' ratings of replies. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, execution_statuses?: Array<string> | null, feedback_type?: number | null, limit?: number, mode?: string, offset?: number, pipeline_ids?: Array<string> | null, start_time?: string | null }} [args] */
      list: (args) => call("monitoring.feedback.list", args),
      /** Counts users' likes and dislikes. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, execution_statuses?: Array<string> | null, mode?: string, pipeline_ids?: Array<string> | null, start_time?: string | null }} [args] */
      stats: (args) => call("monitoring.feedback.stats", args),
    },
    /** Reports the work that is running or queued now. Its risk is `read`. @param {{ previous?: Array<object> | null }} [args] */
    inflight: (args) => call("monitoring.inflight", args),
    /** Lists the requests made to language models. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, execution_statuses?: Array<string> | null, limit?: number, mode?: string, offset?: number, pipeline_ids?: Array<string> | null, start_time?: string | null }} [args] */
    llm_calls: (args) => call("monitoring.llm_calls", args),
    message: {
      /** Returns one chat message with the calls and errors that it caused. Its risk is `read`. @param {{ message_id: string }} args */
      detail: (args) => call("monitoring.message.detail", args),
    },
    /** Lists chat messages, with their text. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, execution_statuses?: Array<string> | null, limit?: number, mode?: string, offset?: number, pipeline_ids?: Array<string> | null, session_ids?: Array<string> | null, start_time?: string | null }} [args] */
    messages: (args) => call("monitoring.messages", args),
    /** Sums up the activity of a period. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, execution_statuses?: Array<string> | null, mode?: string, pipeline_ids?: Array<string> | null, start_time?: string | null }} [args] */
    overview: (args) => call("monitoring.overview", args),
    session: {
      /** Sums up what happened in one session. Its risk is `read`. @param {{ session_id: string, bot_id?: string | null, end_time?: string | null, start_time?: string | null }} args */
      analysis: (args) => call("monitoring.session.analysis", args),
      /** Makes a bot forget one conversation. Its risk is `dangerous`. @param {{ bot_id: string, session_id: string }} args */
      reset: (args) => call("monitoring.session.reset", args),
    },
    /** Lists recent sessions. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, is_active?: boolean | null, limit?: number, offset?: number, pipeline_ids?: Array<string> | null, start_time?: string | null, user_query?: string | null }} [args] */
    sessions: (args) => call("monitoring.sessions", args),
    /** Counts the tokens that models have used, by hour or by day. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, bucket?: string, end_time?: string | null, execution_statuses?: Array<string> | null, mode?: string, pipeline_ids?: Array<string> | null, start_time?: string | null }} [args] */
    tokens: (args) => call("monitoring.tokens", args),
    /** Lists the calls of tools. Its risk is `read`. @param {{ bot_ids?: Array<string> | null, end_time?: string | null, execution_statuses?: Array<string> | null, limit?: number, mode?: string, offset?: number, pipeline_ids?: Array<string> | null, session_ids?: Array<string> | null, start_time?: string | null }} [args] */
    tool_calls: (args) => call("monitoring.tool_calls", args),
  },
  pipeline: {
    chat: {
      /** Sends a message to everyone in a pipeline's web chat. Its risk is `dangerous`. @param {{ pipeline_uuid: string, message: string }} args */
      broadcast: (args) => call("pipeline.chat.broadcast", args),
      /** Lists who is connected to a pipeline's web chat. Its risk is `read`. @param {{ pipeline_uuid: string }} args */
      connections: (args) => call("pipeline.chat.connections", args),
      /** Reads the messages of a pipeline's web chat. Its risk is `read`. @param {{ pipeline_uuid: string, session_type: string }} args */
      history: (args) => call("pipeline.chat.history", args),
      /** Erases the messages of a pipeline's web chat. Its risk is `dangerous`. @param {{ pipeline_uuid: string, session_type: string }} args */
      reset: (args) => call("pipeline.chat.reset", args),
    },
    /** Makes a copy of a pipeline. Its risk is `write`. @param {{ pipeline_uuid: string }} args */
    copy: (args) => call("pipeline.copy", args),
    /** Creates a pipeline. Its risk is `write`. @param {{ pipeline_data: object, runner_id?: string | null }} args */
    create: (args) => call("pipeline.create", args),
    /** Returns the configuration that a new pipeline starts with. Its risk is `read`. @param {{ runner_id?: string | null }} [args] */
    defaults: (args) => call("pipeline.defaults", args),
    /** Deletes a pipeline. Its risk is `dangerous`. @param {{ pipeline_uuid: string }} args */
    delete: (args) => call("pipeline.delete", args),
    extensions: {
      /** Lists the plugins, MCP servers and skills that a pipeline may use. Its risk is `read`. @param {{ pipeline_uuid: string }} args */
      get: (args) => call("pipeline.extensions.get", args),
      /** Chooses the plugins, MCP servers and skills that a pipeline may use. Its risk is `write`. @param {{ pipeline_uuid: string, bound_plugins: Array<object>, allowed_platform_tools?: Array<string> | null, bound_mcp_resources?: Array<object> | null, bound_mcp_servers?: Array<string> | null, bound_skills?: Array<string> | null, enable_all_mcp_servers?: boolean, enable_all_plugins?: boolean, enable_all_skills?: boolean, mcp_resource_agent_read_enabled?: boolean | null, workspace_operations?: Array<string> | null }} args */
      update: (args) => call("pipeline.extensions.update", args),
    },
    /** Returns one pipeline with its configuration. Its risk is `read`. @param {{ pipeline_uuid: string }} args */
    get: (args) => call("pipeline.get", args),
    /** Lists the pipelines. Its risk is `read`. @param {{ sort_by?: string, sort_order?: string }} [args] */
    list: (args) => call("pipeline.list", args),
    /** Describes the settings that a pipeline can have. Its risk is `read`. */
    metadata: () => call("pipeline.metadata"),
    /** Passes one message through a pipeline, and returns the reply. Its risk is `write`. @param {{ pipeline_uuid: string, text: string, timeout?: number }} args */
    run: (args) => call("pipeline.run", args),
    /** Changes a pipeline's name or configuration. Its risk is `write`. @param {{ pipeline_uuid: string, pipeline_data: object }} args */
    update: (args) => call("pipeline.update", args),
  },
  plugin: {
    config: {
      /** Returns an installed plugin's configuration. Its risk is `read`. @param {{ author: string, plugin_name: string }} args */
      get: (args) => call("plugin.config.get", args),
    },
    /** Gives the address at which a plugin can be debugged. Its risk is `read`. */
    debug_info: () => call("plugin.debug_info"),
    /** Describes one installed plugin. Its risk is `read`. @param {{ author: string, plugin_name: string }} args */
    get: (args) => call("plugin.get", args),
    github: {
      /** Lists the files of a plugin's release on GitHub. Its risk is `read`. @param {{ owner: string, repo: string, release_id: number }} args */
      assets: (args) => call("plugin.github.assets", args),
      /** Lists the releases of a plugin's repository on GitHub. Its risk is `read`. @param {{ repo_url: string }} args */
      releases: (args) => call("plugin.github.releases", args),
    },
    /** Lists the installed plugins. Its risk is `read`. */
    list: () => call("plugin.list"),
    /** Reads the log of an installed plugin. Its risk is `read`. @param {{ author: string, plugin_name: string, level?: string | null, limit?: number }} args */
    logs: (args) => call("plugin.logs", args),
    /** Returns an installed plugin's README. Its risk is `read`. @param {{ author: string, plugin_name: string, language?: string }} args */
    readme: (args) => call("plugin.readme", args),
  },
  provider: {
    /** Adds a model provider with its address and keys. Its risk is `write`. @param {{ provider_data: object }} args */
    create: (args) => call("provider.create", args),
    /** Deletes a model provider, and with `cascade` its models. Its risk is `dangerous`. @param {{ provider_uuid: string, cascade?: boolean }} args */
    delete: (args) => call("provider.delete", args),
    /** Returns one model provider. Its risk is `read`. @param {{ provider_uuid: string }} args */
    get: (args) => call("provider.get", args),
    /** Lists the model providers. Its risk is `read`. */
    list: () => call("provider.list"),
    models: {
      /** Counts a provider's models of each kind. Its risk is `read`. @param {{ provider_uuid: string }} args */
      count: (args) => call("provider.models.count", args),
      /** Asks a provider which models it offers. Its risk is `write`. @param {{ provider_uuid: string, model_type?: string | null }} args */
      scan: (args) => call("provider.models.scan", args),
    },
    /** Changes a model provider's name, address or keys. Its risk is `write`. @param {{ provider_uuid: string, provider_data: object }} args */
    update: (args) => call("provider.update", args),
  },
  requester: {
    /** Describes one protocol for speaking to model providers. Its risk is `read`. @param {{ requester_name: string }} args */
    get: (args) => call("requester.get", args),
    /** Lists the protocols for speaking to model providers. Its risk is `read`. @param {{ model_type?: string }} [args] */
    list: (args) => call("requester.list", args),
  },
  skill: {
    /** Creates a skill from its name and instructions. Its risk is `write`. @param {{ data: object }} args */
    create: (args) => call("skill.create", args),
    /** Deletes a skill with all its files. Its risk is `dangerous`. @param {{ skill_name: string }} args */
    delete: (args) => call("skill.delete", args),
    file: {
      /** Lists one folder of a skill. Its risk is `read`. @param {{ skill_name: string, include_hidden?: boolean, max_entries?: number, path?: string }} args */
      list: (args) => call("skill.file.list", args),
      /** Reads a text file of a skill. Its risk is `read`. @param {{ skill_name: string, path: string }} args */
      read: (args) => call("skill.file.read", args),
      /** Creates or replaces a text file of a skill. Its risk is `write`. @param {{ skill_name: string, path: string, content: string, base_revision: string | null }} args */
      write: (args) => call("skill.file.write", args),
    },
    /** Returns one skill with its instructions. Its risk is `read`. @param {{ skill_name: string }} args */
    get: (args) => call("skill.get", args),
    github: {
      /** Shows which skills a download from GitHub holds, without installing them. Its risk is `read`. @param {{ data: object }} args */
      preview: (args) => call("skill.github.preview", args),
    },
    /** Lists the skills. Its risk is `read`. */
    list: () => call("skill.list"),
    /** Reads the skills from their files again, and lists them. Its risk is `write`. */
    reload: () => call("skill.reload"),
    /** Changes a skill's description or instructions. Its risk is `write`. @param {{ skill_name: string, data: object }} args */
    update: (args) => call("skill.update", args),
  },
  stats: {
    /** Gives the workspace's headline counts. Its risk is `read`. */
    basic: () => call("stats.basic"),
  },
  tool: {
    /** Describes one tool and its parameters. Its risk is `read`. @param {{ tool_name: string, pipeline_uuid?: string | null }} args */
    get: (args) => call("tool.get", args),
    /** Lists the tools, or those that one pipeline may use. Its risk is `read`. @param {{ pipeline_uuid?: string | null }} [args] */
    list: (args) => call("tool.list", args),
  },
};
