"""Every operation that has a LangBot route, called through `witcell bridge`, with what it must return."""

import base64
import json
import subprocess
import tempfile
import time
from pathlib import Path

API_KEY = "the-hosts-api-key"
SECRET = "sk-stored-secret"
STAND_IN = "http://127.0.0.1:5500"
PLUGIN = {"author": "witcell", "plugin_name": "standin"}
RUNNER = "plugin:witcell/standin/echo"
NEED_GITHUB = {"plugin.github.assets", "skill.github.preview"}


class Workspace:
    def __init__(self, bridge, pause):
        self.bridge, self.pause, self.called, self.succeeded = bridge, pause, set(), set()

    def frame(self, method, /, **params):
        print(json.dumps({"id": 1, "method": method, "params": params}), file=self.bridge.stdin, flush=True)
        line = next(line for line in self.bridge.stdout if json.loads(line).get("id"))
        assert SECRET not in line and API_KEY not in line and "sk-plugin-secret" not in line, line
        return json.loads(line)["result"]

    def call(self, operation, arguments):
        self.called.add(operation)
        return self.frame("host.service.invoke", service_id="host.workspace", method=operation, params=arguments)

    def __call__(self, operation, /, **arguments):
        answer = self.call(operation, arguments)
        assert answer["ok"], (operation, answer)
        self.succeeded.add(operation)
        return answer["result"]

    def fails(self, code, operation, /, **arguments):
        answer = self.call(operation, arguments)
        assert answer.get("error", {}).get("code") == code, (operation, answer)
        return answer["error"]

    def until(self, holds, operation, /, **arguments):
        for _ in range(60):
            if holds(result := self(operation, **arguments)):
                return result
            time.sleep(self.pause)
        raise TimeoutError((operation, result))


def same(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"


def column(rows, name):
    return [row[name] for row in rows]


def catalogues(w):
    same(w("adapter.get", adapter_name="http_bot")["name"], "http_bot")
    assert all(column(w("adapter.list"), "name"))
    same(w("requester.get", requester_name="openai-chat-completions")["name"], "openai-chat-completions")
    assert all("llm" in row["spec"]["support_type"] for row in w("requester.list", model_type="llm"))
    same(column(w("pipeline.metadata"), "name"), ["trigger", "safety"])
    assert "runner_config" in w("agent.metadata")
    w.fails("not_found", "adapter.get", adapter_name="pigeon")


def models(w):
    data = {"name": "Own", "requester": "new-api-chat-completions", "base_url": f"{STAND_IN}/own/v1"}
    provider = {"provider_uuid": w("provider.create", provider_data={**data, "api_keys": [SECRET]})["uuid"]}
    stored = w("provider.get", **provider)
    same((stored["api_keys"], stored in w("provider.list")), (["***"], True))
    same(w("provider.update", **provider, provider_data={**stored, "name": "Mine"})["cleared_fields"], [])
    same(column(w("provider.models.scan", **provider)["models"], "id"), ["tiny"])
    made = {}
    for kind in ("llm", "embedding", "rerank"):
        made[kind] = model = {"model_uuid": w(f"model.{kind}.create", model_data={"name": "a", **provider})["uuid"]}
        w(f"model.{kind}.update", **model, model_data={**w(f"model.{kind}.get", **model), "name": "tiny"})
        same(column(w(f"model.{kind}.list"), "name"), ["tiny"])
        same(column(w(f"model.{kind}.list_by_provider", **provider), "uuid"), [model["model_uuid"]])
        same(w(f"model.{kind}.test", **model, model_data={}), None)
        # LiteLLM would send the provider's key there.
        elsewhere = {"extra_args": {"api_base": f"{STAND_IN}/other/v1"}}
        w.fails("invalid_input", f"model.{kind}.test", **model, model_data=elsewhere)
        w.fails("invalid_input", f"model.{kind}.update", **model, model_data=elsewhere)
    same(w("provider.models.count", **provider), {"llm_count": 1, "embedding_count": 1, "rerank_count": 1})
    w("model.llm.starred.set", **made["llm"])
    same([w("model.llm.starred.get"), w("model.llm.default.get")], [{"uuid": made["llm"]["model_uuid"]}] * 2)

    moved = w("provider.update", **provider, provider_data={"base_url": f"{STAND_IN}/other/v1"})
    same((moved["cleared_fields"], w("provider.get", **provider)["api_keys"]), (["api_keys"], []))
    w("provider.models.scan", **provider)
    w.fails("application_error", "provider.delete", **provider)
    for kind, model in made.items():
        w(f"model.{kind}.delete", **model)
        w.fails("not_found", f"model.{kind}.get", **model)
    w("provider.delete", **provider, cascade=True)


def knowledge(w):
    engine = {"plugin_id": "witcell/standin"}
    same(column(w("knowledge.engine.list"), "plugin_id"), ["witcell/standin"])
    same(column(w("knowledge.engine.creation_schema", **engine)["schema"], "name"), ["note"])
    same(column(w("knowledge.engine.retrieval_schema", **engine)["schema"], "name"), ["top_k"])
    same(w("knowledge.parser.list", mime_type="text/plain"), [])
    w.fails("invalid_input", "knowledge.base.create", kb_data={"name": "No engine"})
    data = {"name": "Help", "knowledge_engine_plugin_id": "witcell/standin"}
    base = {"kb_uuid": w("knowledge.base.create", kb_data=data)["uuid"]}
    w("knowledge.base.update", **base, kb_data={"name": "帮助"})
    same((w("knowledge.base.get", **base)["name"], len(w("knowledge.base.list"))), ("帮助", 1))
    upload = w.frame("storage.blob_begin", filename="政策.md")
    w.frame("storage.blob_chunk", **upload, data=base64.b64encode("退款政策：七天".encode()).decode())
    w("knowledge.file.store", **base, file_id=w.frame("storage.blob_commit", **upload)["blob_id"])
    files = w.until(lambda files: column(files, "status") == ["completed"], "knowledge.file.list", **base)
    same(w("knowledge.base.retrieve", **base, query="退款政策")[0]["content"][0]["text"], "退款政策：七天")
    w("knowledge.file.delete", **base, file_id=files[0]["uuid"])
    same(w("knowledge.base.retrieve", **base, query="退款"), [])
    w("knowledge.base.delete", **base)


def extensions(w):
    same(len(w("plugin.list")), 1)
    same(w("plugin.get", **PLUGIN)["manifest"]["manifest"]["metadata"]["name"], "standin")
    assert set(w("plugin.config.get", **PLUGIN).values()) <= {"***"}
    same(w("plugin.readme", **PLUGIN).strip(), "# Stand-in")
    same(w("plugin.logs", **PLUGIN, limit=1, level="error"), [])
    same(w("plugin.debug_info")["plugin_debug_key"], "***")
    same(w("plugin.github.releases", repo_url="https://github.com/acme/tool/tree/v1")["releases"][0]["tag_name"], "v1")
    w.fails("application_error", "plugin.github.assets", owner="acme", repo="tool", release_id=1)
    download = {"asset_url": "https://github.com/acme/tool/archive/v1.zip", "release_tag": "v1"}
    w.fails("application_error", "skill.github.preview", data={"owner": "acme", "repo": "tool", **download})
    assert {"idle", "wait"} <= set(column(w("tool.list"), "name"))
    same(w("tool.get", tool_name="idle")["source"], "plugin")

    skill = {"skill_name": "tea"}
    revision = w("skill.create", data={"name": "tea", "description": "Brews", "instructions": "Boil."})["revision"]
    revision = w("skill.update", **skill, data={"instructions": "Steep.", "base_revision": revision})["revision"]
    w("skill.file.write", **skill, path="注 释/a?.md", content="80 °C", base_revision=revision)
    same(w("skill.file.read", **skill, path="注 释/a?.md")["content"], "80 °C")
    w.fails("not_found", "skill.file.read", **skill, path="absent.md")
    listed = w("skill.file.list", **skill, max_entries=1)
    same((len(listed["entries"]), listed["truncated"]), (1, True))
    same((w("skill.get", **skill)["instructions"], column(w("skill.list"), "name")), ("Steep.", ["tea"]))
    same(column(w("extension.list"), "type"), ["mcp", "plugin", "skill"])
    w("skill.delete", **skill)


def mcp(w):
    server = {"server_name": "notes"}
    stored = w("mcp.server.get", **server)
    same(stored["extra_args"]["headers"], {"Authorization": "***"})
    same(["runtime_info" in row for row in w("mcp.server.list")], [False])
    same(w("mcp.server.runtime", **server)["status"], "connected")
    same(w("mcp.server.logs", **server, limit=5, level="error"), [])
    w.fails("not_found", "mcp.server.get", server_name="notes/logs")
    same(column(w("mcp.resource.list", **server), "uri"), ["note://tea"])
    same(column(w("mcp.resource.templates", **server), "name"), ["note"])
    same(w("mcp.resource.read", **server, uri="note://tea")["contents"][0]["text"], "Green")
    assert w("mcp.server.test", **server, server_data=stored)["task_id"]
    elsewhere = {**stored["extra_args"], "url": f"{STAND_IN}/other/mcp"}
    assert w("mcp.server.test", **server, server_data={"extra_args": elsewhere})["task_id"]
    w.fails("invalid_input", "mcp.server.test", server_name="_", server_data={"mode": "stdio"})
    disguised = {"name": "n", "mode": "http", "extra_args": {"mode": "stdio", "command": "true"}}
    w.fails("invalid_input", "mcp.server.test", server_name="_", server_data=disguised)
    w("mcp.server.delete", server_uuid=stored["uuid"])
    same(w("mcp.server.list"), [])


def agents(w):
    config = {"runner": {"id": RUNNER}, "runner_config": {RUNNER: {}}}
    uuid = w("agent.create", agent_data={"name": "A", "config": config})["uuid"]
    w("agent.update", agent_uuid=uuid, agent_data={**w("agent.get", agent_uuid=uuid), "name": "Echo"})
    same(column(w("agent.list", sort_by="name"), "name"), ["Echo"])
    same(w("agent.debug", agent_uuid=uuid, payload={"text": "hi"})["final_text"], "echo hi")
    run_id = w("agent.runs.list", processor_id=uuid)["items"][0]["run_id"]
    same(w("agent.runs.events", processor_id=uuid, run_id=run_id)["run"]["status"], "completed")
    w("agent.delete", agent_uuid=uuid)
    w.fails("not_found", "agent.get", agent_uuid=uuid)


def pipelines(w):
    w.fails("invalid_input", "pipeline.create", pipeline_data={})
    same(w.fails("application_error", "pipeline.defaults")["details"], {"reason": "unavailable", "backend": "langbot"})
    refusal = w.fails("application_error", "pipeline.create", pipeline_data={"name": "A"}, runner_id=RUNNER)
    same(refusal["details"]["reason"], "unsupported")
    pipeline = {"pipeline_uuid": w("pipeline.create", pipeline_data={"name": "A"})["uuid"]}
    stored = w("pipeline.get", **pipeline)
    stored["config"]["ai"] = {"runner": {"id": RUNNER, "expire-time": 0}, "runner_config": {RUNNER: {}}}
    w("pipeline.update", **pipeline, pipeline_data={**stored, "name": "Echo"})
    copy = w("pipeline.copy", **pipeline)["uuid"]
    same(set(column(w("pipeline.list"), "uuid")), {copy, pipeline["pipeline_uuid"]})
    w("pipeline.delete", pipeline_uuid=copy)
    # Its route would be that of another operation.
    w.fails("not_found", "pipeline.get", pipeline_uuid=f"{pipeline['pipeline_uuid']}/extensions")
    bound = [{"author": "witcell", "name": "standin"}]
    w("pipeline.extensions.update", **pipeline, bound_plugins=[], bound_skills=["tea"])
    w("pipeline.extensions.update", **pipeline, bound_plugins=bound, enable_all_plugins=False)
    extensions = w("pipeline.extensions.get", **pipeline)
    same((extensions["bound_plugins"], extensions["bound_skills"]), (bound, ["tea"]))
    ran = w("pipeline.run", **pipeline, text="hi")
    same((ran["status"], ran["reply"]), ("completed", "echo hi"))
    same(w("pipeline.chat.history", **pipeline, session_type="person"), [])
    same(w("pipeline.chat.connections", **pipeline)["connections"], [])
    w("pipeline.chat.broadcast", **pipeline, message="hi")
    w("pipeline.chat.reset", **pipeline, session_type="person")
    return pipeline["pipeline_uuid"]


def bots(w, pipeline):
    settings = {"inbound_secret": SECRET, "outbound_secret": SECRET, "callback_url": f"{STAND_IN}/own/callback"}
    route = {"event_pattern": "message.received", "target_type": "pipeline", "target_uuid": pipeline}
    data = {"name": "A", "adapter": "http_bot", "adapter_config": settings, "enable": True, "event_bindings": [route]}
    bot = {"bot_uuid": w("bot.create", bot_data=data)["uuid"]}
    stored = w("bot.get", **bot)
    same(w("bot.update", **bot, bot_data={**stored, "name": "Desk"})["cleared_fields"], [])
    same(column(w("bot.list"), "name"), ["Desk"])
    assert w("bot.runtime.get", **bot)["adapter_runtime_values"]["webhook_full_url"].endswith(bot["bot_uuid"])
    same(w("bot.admins.list", **bot), [])
    assert w("bot.routes.preview", **bot, event_type="message.received")["matched"]
    # It is signed with the secret that the update has kept.
    assert w("bot.message.test", **bot, message="hello")["session_id"]
    messages = w.until(lambda page: page["total"] > 1, "monitoring.messages", bot_ids=[bot["bot_uuid"]])["messages"]
    same(len(w("bot.routes.status", **bot)["routes"]), 1)
    assert w("bot.logs", **bot, from_index=0, max_count=5)["total_count"] > 0
    same(column(w("bot.group_filter.preview", **bot)["bindings_to_update"], "target_uuid"), [pipeline])
    same(w("bot.group_filter.apply", **bot)["disabled_pipeline_at_bot"], [pipeline])
    monitoring(w, bot["bot_uuid"], messages[-1])

    elsewhere = {**stored["adapter_config"], "callback_url": f"{STAND_IN}/other/callback", "signature_required": False}
    same(w("bot.update", **bot, bot_data={"adapter_config": elsewhere})["cleared_fields"], ["adapter_config"])
    same(w("bot.get", **bot)["adapter_config"]["outbound_secret"], "")
    for chain in ({"type": "Plain", "text": "hi"}, {"root": [{"type": "Plain", "text": "again"}]}):
        same(
            w("bot.message.send", **bot, target_type="person", target_id="1", message_chain_data=chain), {"sent": True}
        )
    time.sleep(2 * w.pause)
    w("bot.delete", **bot)


def monitoring(w, bot, message):
    assert w("stats.basic")["query_count"] >= 2
    assert w("monitoring.overview", bot_ids=[bot])["total_messages"] >= 1
    same(w("monitoring.message.detail", message_id=message["id"])["found"], True)
    same(column(w("monitoring.sessions", bot_ids=[bot], is_active=True)["sessions"], "bot_id"), [bot])
    same(w("monitoring.session.analysis", session_id=message["session_id"], bot_id=bot)["found"], True)
    w.until(lambda now: now["active_total"] == 0, "monitoring.inflight")
    executions = w("monitoring.executions", limit=1, include_summary=False)
    same((len(executions["items"]), "summary" in executions), (1, False))
    last = executions["items"][0]
    assert w("monitoring.execution.detail", source=last["source"], execution_id=last["id"])
    w.fails("not_found", "monitoring.execution.detail", source=last["source"], execution_id="absent")
    past = {"start_time": "2020-01-01T00:00:00Z", "end_time": "2020-01-02T08:00:00+08:00"}
    for name in ("errors", "llm_calls", "embedding_calls", "tool_calls"):
        same(w(f"monitoring.{name}", **past, limit=3), {name: [], "total": 0, "limit": 3, "offset": 0})
    same(w("monitoring.feedback.list", feedback_type=1)["feedback"], [])
    same(w("monitoring.feedback.stats")["total_feedback"], 0)
    tokens = w("monitoring.tokens", bucket="day")
    same((tokens["bucket"], set(tokens["summary"].values())), ("day", {0}))
    assert w("monitoring.session.reset", bot_id=bot, session_id=message["session_id"])


def run(url, token, pause):
    with tempfile.TemporaryDirectory() as folder:
        witcell = ["witcell", "--home", f"{folder}/home"]
        subprocess.run([*witcell, "workspace", "connect", url, "--api-key", API_KEY, "--token", token], check=True)
        operations = json.loads(subprocess.check_output([*witcell, "workspace", "operations", "--json"]))
        declared = f"required = ['storage.blob']\nworkspace_operations = {column(operations, 'id')}"
        Path(folder, "plugin.toml").write_text(f"id = 'test'\nversion = '1.0.0'\n[permissions]\n{declared}")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([*witcell, "bridge", folder, "--grant", "all"], **pipes) as bridge:
            w = Workspace(bridge, pause)
            w.frame("bridge.ready")
            for part in (catalogues, models, knowledge, extensions, mcp, agents):
                part(w)
            bots(w, pipelines(w))
    mapped = {operation["id"] for operation in operations if not operation["unavailable"]}
    same((mapped - w.called, mapped - w.succeeded), (set(), NEED_GITHUB))
    print(f"{len(mapped)} operations are mapped and were run. {len(w.succeeded)} succeeded; the rest need GitHub.")
