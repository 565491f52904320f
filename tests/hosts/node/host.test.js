// Settings, installations and sessions.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Host } from "@witcell/host";
import { failure, INVALID, open, plugin, SUITE, shop } from "./support.js";

// 3 by 2 pixels.
const PNG = new Uint8Array(
  Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAAAAAC4HznGAAAAC0lEQVR4nGNggAAAAAgAAbdYc5UAAAAASUVORK5CYII=", "base64"),
);

test("a wrong setting is named", async () => {
  assert.match((await failure(INVALID, () => Host.open(null, { limit: {} }))).message, /^unknown field `limit`/);
  const mounts = { "/data": pathToFileURL("/absent") };
  assert.match(
    (await failure(INVALID, () => Host.open(null, { mounts }))).message,
    /^cannot mount the folder \/absent:/,
  );
  assert.match((await failure(INVALID, () => Host.open(null, { env: { "A=B": "" } }))).message, /^the variable "A=B"/);
  const negative = await failure(INVALID, () => Host.open(null, { limits: { timeout: -1 } }));
  assert.equal(negative.message, "`limits.timeout`: a time cannot be -1");
  assert.equal((await failure(INVALID, () => Host.open(""))).message, "`home`: cannot make an empty path absolute");
  const shopper = await shop();
  assert.match((await failure(INVALID, () => shopper.call("empty", {}, { timeOut: 1 }))).message, /`timeOut`/);
  assert.throws(() => new Host("data"), /Host.open/);
});

test("each method refuses what is no option of its own", async () => {
  const [host, shopper] = [await open(), await shop()];
  for (const [key, work] of Object.entries({
    dedicated_threads: (options) => Host.open(null, options),
    args: (compiler) => Host.open(null, { compiler }),
    grants: (options) => host.function("double", () => 0, options),
    role: (options) => host.load(plugin("shopper"), options),
    name: (options) => host.install(plugin("shopper"), options),
    permission: (options) => host.grant("a.b", options),
    config: (options) => host.plugin("a.b", options),
    plugin_id: (options) => host.audit(options),
    callback: (options) => shopper.session(options),
    agent_busy: (options) => shopper.session().update(options),
  })) {
    const { message } = await failure(INVALID, () => work({ [key]: 1 }));
    assert.equal(message.split(",")[0], `unknown field \`${key}\``);
    await assert.rejects(async () => work(["all"]), /^TypeError: the options are an object/);
  }
  for (const options of [100, 0, new Map([["timeout", 100]])]) {
    await assert.rejects(shopper.call("empty", {}, options), /^TypeError: the options are an object/);
  }
  await assert.rejects(host.revoke("a.b"), /^TypeError: `revoke` needs a list/);
  await assert.rejects(shopper.call(), /^TypeError: an operation's name/);
  assert.throws(() => host.service(undefined, () => 0), /^TypeError: a service's id/);
  assert.throws(() => shopper.onLifecycle(5), /^TypeError: a listener/);
});

test("limits and quotas apply, and compiling is capped", async () => {
  const shopper = await shop(
    {},
    { limits: { fuel: 10n ** 6n, timeout: 1500, memory: "8MiB" }, quotas: { kv_total: 1 } },
  );
  assert.deepEqual(shopper.describe().workers[0].limits, { fuel: 1e6, timeout_ms: 1500, memory: 8 << 20 });
  assert.match((await failure("PLUGIN_WORKER_REQUEST_FAILED", () => shopper.call("count"))).details, /KV_TOTAL_QUOTA/);
  const hasty = await Host.open(null, { compiler: { timeout: 0 } });
  const refusal = await failure("PLUGIN_PACKAGE_INVALID", () => hasty.load(Buffer.from("(component)")));
  assert.match(refusal.message, /took longer than 0ns$/);
});

test("bytes keep their data under their name", async () => {
  const [host, bytes] = [await open(), readFileSync(join(plugin("shopper"), "payload/main.wasm"))];
  const count = async (name) => (await host.load(bytes, { name, grants: ["storage.kv"] })).callSync("count").output;
  assert.deepEqual([await count("a"), await count("a"), await count("b"), await count()], [1, 2, 1, 1]);
});

test("an installation from start to end", async () => {
  const [folder, id] = [mkdtempSync(join(tmpdir(), "dätä")), "test.shopper"];
  const manifest = join(folder, "newer/plugin.toml");
  cpSync(plugin("shopper"), join(folder, "newer"), { recursive: true });
  writeFileSync(manifest, readFileSync(manifest, "utf8").replace("1.0.0", "1.1.0"));
  let host = (await open(join(folder, "home"))).tenant("acme");
  assert.ok((await host.asks(plugin("shopper"))).some((ask) => ask.grant === "storage.kv"));
  await failure("PLUGIN_WORKSPACE_PERMISSION_DENIED", () => host.forMember("viewer").install(plugin("shopper")));
  assert.deepEqual((await host.install(plugin("shopper"))).grants, []);
  assert.deepEqual((await host.grant(id, { grants: ["storage.kv"] })).grants, ["storage.kv"]);
  assert.equal((await host.plugin(id)).callSync("count").output, 1);
  assert.deepEqual(await host.tenant("other").installations(), []);
  await host.close();

  host = (await open(pathToFileURL(join(folder, "home")))).tenant("acme");
  const old = await host.plugin(id);
  assert.equal((await host.upgrade(join(folder, "newer"))).version, "1.1.0");
  await failure("PLUGIN_WORKSPACE_SESSION_EXPIRED", () => old.call("count"));
  assert.equal((await host.plugin(id)).callSync("count").output, 2);
  assert.deepEqual((await host.revoke(id, ["storage.kv"])).grants, []);
  assert.deepEqual([(await host.disable(id)).enabled, (await host.enable(id)).enabled], [false, true]);
  await host.uninstall(id);
  await host.purge(id);
  assert.deepEqual([await host.installation(id), await host.audit()], [null, []]);
});

test("a shell gets events, links and files", async () => {
  const [seen, data] = [[], Uint8Array.of(0, 1)];
  const see = (what) => seen.push(what) > 0;
  const openFile = async ({ title }) => ({ name: `${title}.txt`, data });
  const session = (await shop()).session({ shell: { notify: see, openExternal: see, saveFile: see, openFile } });
  await session.call("emit", { name: "changed" });
  session.update({ userActivated: true });
  await session.call("visit", { url: "https://a.example/" });
  await failure("PLUGIN_WORKER_REQUEST_FAILED", () => session.call("visit", { url: "https://b.example/" }));
  assert.equal((await session.call("copy_file")).output, true);
  assert.deepEqual(seen, [
    { kind: "event", name: "changed", payload: [1, 2] },
    "https://a.example/",
    { name: "copy.txt", media_type: "text/plain", data },
  ]);
  assert.throws(() => session.callSync("empty"), /needs `call`/);
});

test("an Agent uses the tools and gets triggers", async () => {
  const [helper, triggers] = [await (await open()).load(plugin("helper"), { grants: ["all"] }), []];
  assert.deepEqual(
    helper.skill().tools.map((tool) => tool.name),
    ["plugin_workspace", "plugin_worker"],
  );
  const session = helper.session({ workspace: "counter", agent: (trigger) => triggers.push(trigger) });
  await session.settled();
  assert.deepEqual(session.binding(), { bound: true, missing: [] });
  const action = { plugin_id: helper.id, method: "invoke_action", event: "add", payload: { amount: 5 } };
  assert.equal((await session.useTool("plugin_workspace", action)).last_action.status, "applied");
  const context = await session.useTool("plugin_workspace", { plugin_id: helper.id, method: "get_context" });
  assert.deepEqual(context.snapshot.state, [5, ""]);
  await session.call("paint", { png: PNG });
  assert.deepEqual((await session.capture("canvas")).data, PNG);
  await session.call("inline.ask", { message: "look" });
  assert.deepEqual([triggers[0].message, triggers[0].capture.data], ["look", PNG]);
  assert.equal((await session.dropFiles([{ name: "a.txt", data: PNG }]))[0].size, PNG.length);
});

test("the README's host", () => {
  const root = join(SUITE, "../..");
  const code = readFileSync(join(root, "README.md"), "utf8").split("```js\n")[1].split("```")[0];
  assert.ok(code.trim().split("\n").length <= 10);
  writeFileSync("readme.js", code);
  assert.match(execFileSync(process.execPath, [resolve("readme.js")], { cwd: root, encoding: "utf8" }), /^900n /);
});

const wat = (name) => join(SUITE, "../guests/wat", `${name}.wat`);

test("handles and maps", async () => {
  const host = await open();
  const [values, other] = [await host.load(plugin("values")), await host.load(plugin("values"))];
  const handle = { self: values.callSync("handles.counter.new").output };
  await failure("PLUGIN_WORKER_HANDLE_FOREIGN", () => other.call("handles.counter.drop", handle));
  assert.equal((await values.call("handles.counter.drop", handle)).output, null);
  await failure("PLUGIN_WORKER_HANDLE_INVALID", () => values.call("handles.counter.drop", handle));
  const features = await host.load(wat("features"));
  const { output } = features.callSync("stock", { v: new Map([["__proto__", 1n]]) });
  assert.deepEqual([Object.entries(output), Object.getPrototypeOf(output)], [[["__proto__", 1n]], Object.prototype]);
  assert.deepEqual(features.callSync("names", { v: [[1, "one"]] }).output, [[1, "one"]]);
});

test("a bare component is installed with missing imports, and signers can be required", async () => {
  const [host, named] = [await Host.open(), { id: "bare", version: "1.2.3" }];
  const [counter, signer] = [readFileSync(wat("counter")), `ed25519:${"0".repeat(64)}`];
  const [component, strict] = [readFileSync(wat("missing")), await Host.open(null, { trustedSigners: [signer] })];
  await failure("PLUGIN_PACKAGE_INVALID", () => host.check(component, named));
  await failure("PLUGIN_PACKAGE_INVALID", () => host.install(counter, { signer, ...named }));
  await failure("PLUGIN_PACKAGE_INVALID", () => strict.install(counter, named));
  assert.equal((await host.install(component, { allowMissingImports: true, ...named })).version, "1.2.3");
  assert.equal((await host.plugin("bare")).callSync("double", { n: 2 }).output, 4);
});
