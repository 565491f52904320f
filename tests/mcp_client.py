"""Drives examples/notes with the official MCP client. Needs `mcp` from PyPI, and `witcell` on the PATH."""

import asyncio
import json
import secrets
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

EXAMPLES = Path(__file__).parent.parent / "examples"
NOTES = "com.example.notes"


def connect(home, example, **options):
    arguments = ["mcp", str(EXAMPLES / example), "--grant", "all", "--home", home]
    return Client(StdioServerParameters(command="witcell", args=arguments), **options)


async def workspace(client, method, **arguments):
    result = await client.call_tool("plugin_workspace", {"plugin_id": NOTES, "method": method, **arguments})
    answer = json.loads(result.content[0].text)
    assert result.structured_content == (None if result.is_error else answer)
    return answer


async def notes(home):
    async with connect(home, "notes") as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["plugin_workspace", "plugin_worker"]
        assert tools[0].input_schema["properties"]["plugin_id"]["enum"] == [NOTES]
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == [f"plugin.{NOTES}"]
        prompt = (await client.get_prompt(f"plugin.{NOTES}")).messages[0].content.text
        assert prompt == (await workspace(client, "read_skill"))["text"]
        assert "{#changing}" in prompt and "{#reading}" not in prompt
        assert "`search`" in (await workspace(client, "read_skill", section="reading"))["text"]

        context = await workspace(client, "get_context")
        assert (context["untrusted"], context["version"], context["snapshot"]["state"]) == (True, 1, [])
        actions = [action["name"] for action in context["snapshot"]["available_actions"]]
        assert actions == ["note.add", "note.complete", "note.delete"]

        tea = {"title": "Buy 茶", "text": "Green, 100 g"}
        added = await workspace(client, "invoke_action", event="note.add", payload=tea)
        assert (added["applied"], added["version"]) == (True, 2)
        assert added["last_action"] == {"event": "note.add", "status": "applied"}
        await workspace(client, "invoke_action", event="note.complete", payload={"id": 1})

        failed = await workspace(client, "invoke_action", event="note.delete", payload={"ids": [1, 7]})
        error = {"code": "NOT_FOUND", "message": "there is no note 7"}
        assert failed["last_action"] == {"event": "note.delete", "status": "failed", "error": error}
        unlisted = await workspace(client, "invoke_action", event="note.burn")
        assert unlisted["code"] == "PLUGIN_WORKSPACE_INVALID_REQUEST"
        before = await workspace(client, "get_context")
        assert (before["version"], before["snapshot"]["state"]) == (4, [{"id": 1, "title": "Buy 茶", "done": True}])

    # A new process, spoken to in the older form of the protocol.
    async with connect(home, "notes", mode="legacy") as client:
        assert (await workspace(client, "get_context"))["snapshot"]["state"] == before["snapshot"]["state"]
        search = {"plugin_id": NOTES, "operation": "search", "input": {"query": "GREEN"}}
        found = await client.call_tool("plugin_worker", search)
        assert found.structured_content["output"] == [{"id": 1, **tea, "done": True}]


async def outline(home):
    async with connect(home, "outline") as client:
        tool = (await client.list_tools()).tools[0]
        assert (tool.name, tool.description[:28]) == ("document_outline", "Outlines a Markdown document")
        # The client checks this against the tool's output schema.
        result = await client.call_tool(tool.name, {"name": "a", "markdown": "# Tea"})
        assert result.structured_content["sections"] == [{"level": 1, "title": "Tea", "words": 0}]
        refused = await client.call_tool(tool.name, {})
        assert (refused.is_error, json.loads(refused.content[0].text)["code"]) == (True, "PLUGIN_WORKER_INPUT_INVALID")


@contextmanager
def serving(home, token):
    for example in ("notes", "outline"):
        subprocess.run(["witcell", "install", EXAMPLES / example, "--grant", "all", "--home", home], check=True)
    serve = ["witcell", "serve", "--port", "0", "--token", token, "--home", home]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip() + "/mcp"
        finally:
            server.terminate()


async def over_http(home):
    token = secrets.token_hex()
    with serving(home, token) as url:
        for count, mode in enumerate(("auto", "legacy"), 1):
            http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60)
            async with http, Client(streamable_http_client(url, http_client=http), mode=mode) as client:
                await use_both(client, count)


async def use_both(client, count):
    names = [tool.name for tool in (await client.list_tools()).tools]
    assert names[:3] == ["plugin_workspace", "plugin_worker", "outline_document_outline"]
    await workspace(client, "invoke_action", event="note.add", payload={"title": "Tea"})
    assert len((await workspace(client, "get_context"))["snapshot"]["state"]) == count
    result = await client.call_tool(names[2], {"name": "a", "markdown": "# Tea"})
    assert result.structured_content["sections"] == [{"level": 1, "title": "Tea", "words": 0}]
    [unknown] = await asyncio.gather(client.call_tool("absent", {}), return_exceptions=True)
    assert (type(unknown), unknown.code) == (MCPError, -32602)


for name in ("notes", "outline"):
    subprocess.run(["witcell", "build", EXAMPLES / name], check=True)
for test in (notes, outline, over_http):
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(asyncio.wait_for(test(folder), 300))
    print(f"{test.__name__}: ok")
