// Both generations of the official TypeScript client for MCP, on stdio and over HTTP.

import { deepEqual, equal, rejects } from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OlderHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { env, guest, notesFolder, start, witcell } from "./programs.js";

const [TOKEN, NOTES] = ["a-token-for-the-mcp-tests", "com.example.notes"];
for (const folder of [notesFolder(), guest("values"), guest("door", "[permissions]\noptional = ['storage.blob']")]) {
  witcell("install", folder, "--grant", "all", "--build");
}
const url = new URL(`${(await start("serve", "--token", TOKEN)).line}/mcp`);
const stdio = { command: "witcell", args: ["mcp", NOTES, "test.door", "test.values"], env, stderr: "ignore" };
const http = { requestInit: { headers: { Authorization: `Bearer ${TOKEN}` } } };

/** An upload takes three calls in one session, so it goes by stdio. */
async function storeBlob(text) {
  const client = new OlderClient({ name: "test", version: "1" });
  await client.connect(new OlderStdio(stdio));
  const relay = async (method, params) =>
    (await client.callTool({ name: "door_relay_run", arguments: { method, params } })).structuredContent.result;
  const upload = await relay("storage.blob_begin", { media_type: "text/plain", filename: "a.txt" });
  await relay("storage.blob_chunk", { ...upload, data: btoa(text) });
  const { blob_id } = await relay("storage.blob_commit", upload);
  await client.close();
  return `witcell://blobs/test.door/${blob_id}`;
}
const uri = await storeBlob("Tea");

for (const [name, Kind, transport] of [
  ["2026-07-28 on stdio", Client, () => new StdioClientTransport(stdio)],
  ["2026-07-28 over HTTP", Client, () => new StreamableHTTPClientTransport(url, http)],
  ["2025-11-25 on stdio", OlderClient, () => new OlderStdio(stdio)],
  ["2025-11-25 over HTTP", OlderClient, () => new OlderHttp(url, http)],
]) {
  test(name, async (t) => {
    let onChanged = () => {};
    const listChanged = { tools: { onChanged: (_, tools) => onChanged(tools) } };
    const client = new Kind(
      { name: "test", version: "1" },
      { listChanged, versionNegotiation: { mode: { pin: "2026-07-28" } } },
    );
    await client.connect(transport());
    t.after(() => client.close());
    const call = (name, args) => client.callTool({ name, arguments: args });
    const output = async (name, args) => JSON.parse((await call(name, args)).content[0].text);
    const { tools } = await client.listTools();
    deepEqual(
      tools.slice(0, 2).map(({ name }) => name),
      ["plugin_workspace", "plugin_worker"],
    );
    deepEqual(
      (await client.listPrompts()).prompts.map(({ name }) => name),
      [`plugin.${NOTES}`],
    );

    const notes = (args) => output("plugin_workspace", { plugin_id: NOTES, ...args });
    const added = await notes({ method: "invoke_action", event: "note.add", payload: { title: name } });
    const { version, snapshot } = await notes({ method: "get_context" });
    deepEqual([added.last_action.status, version, snapshot.state.at(-1).title], ["applied", added.version, name]);

    // The client checks these against the tool's output schema.
    const item = (unit_price, label) => ({ unit_price, label, note: null });
    const echoes = await Promise.all(
      Array.from({ length: 200 }, (_, at) => call("values_echo_of_item", { value: item(at, "茶") })),
    );
    deepEqual(
      echoes.map(({ structuredContent }) => structuredContent),
      echoes.map((_, at) => item(at, "茶")),
    );
    const large = item(1, "a".repeat(4.4 * 2 ** 20));
    equal((await call("values_echo_of_item", { value: large })).structuredContent.label.length, large.label.length);
    equal(
      (await output("values_echo_of_item", { value: item(1, "a".repeat(5.1 * 2 ** 20)) })).code,
      "PLUGIN_WORKER_PAYLOAD_TOO_LARGE",
    );
    deepEqual((await call("values_echo_of_json", { value: { cut: "\ud83d" } })).structuredContent, { cut: "\ufffd" });
    await rejects(call("absent", {}), { code: -32602 });

    deepEqual(
      [
        (await client.listResources()).resources.map(({ uri }) => uri),
        (await client.readResource({ uri })).contents[0].text,
      ],
      [[uri], "Tea"],
    );

    for (const [change, count] of [
      ["disable", tools.length - 2],
      ["enable", tools.length],
    ]) {
      const changed = new Promise((resolve) => (onChanged = resolve));
      witcell(change, "test.door");
      equal((await changed).length, count);
    }
  });
}
