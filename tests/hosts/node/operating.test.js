// The operator's methods.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { failure, INVALID, open } from "./support.js";

function folderOf(number) {
  const folder = mkdtempSync(join(tmpdir(), "plugin-"));
  mkdirSync(join(folder, "payload"));
  const component = `(component
    (core module $m (func (export "version") (result i32) i32.const ${number}))
    (core instance $i (instantiate $m))
    (func (export "version") (result u32) (canon lift (core func $i "version"))))`;
  const manifest = `id = "a"
    version = "${number}.0.0"
    workers.main = { component = "payload/main.wat", limits = { fuel = 1000 } }
    schedules.tick = { operation = "version", every = "1s" }`;
  writeFileSync(join(folder, "payload/main.wat"), component);
  writeFileSync(join(folder, "plugin.toml"), manifest);
  return folder;
}

test("plans, tokens, rollbacks, usage and the log", async () => {
  const settings = join(folderOf(0), "settings.toml");
  writeFileSync(settings, "call_log = { record = '1MiB' }\n[plans.free]\nbudget = { fuel = 1, per = 'day' }");
  const host = await open(null, { settings, keys: "1".repeat(64) });
  assert.equal((await host.askedLimits(folderOf(1)))[0].fuel, 1000);
  await host.install(folderOf(1));
  assert.deepEqual((await host.upgrade(folderOf(2), { allowBreaking: true })).kept_versions, ["1.0.0"]);
  assert.equal((await host.rollback("a", { version: "1.0.0" })).version, "1.0.0");
  const plugin = await host.plugin("a");
  const { output, receipt } = await plugin.call("version");
  await failure("PLUGIN_WORKER_FUEL_EXHAUSTED", () => plugin.call("version", null, { fuel: 0 }));
  const [[usage], [call]] = [await host.usage({ allTenants: true }), await host.calls({ pluginId: "a" })];
  assert.deepEqual([output, usage.calls, usage.failed, usage.fuel], [1, 2, 1, receipt.fuel]);
  assert.ok(Buffer.from(await host.recording(call.request_id)).includes("i32.const 1"));

  assert.deepEqual([await host.setPlan("free")], await host.accounts());
  const refusal = await failure("PLUGIN_WORKER_BUDGET_EXHAUSTED", () => plugin.call("version"));
  assert.equal(refusal.details.renews, (await host.budget()).renews);
  writeFileSync(settings, "[plans.free]");
  await host.reload(settings);
  assert.equal((await plugin.call("version")).output, 1);
  await host.setTenantEnabled(false);
  await failure("PLUGIN_WORKSPACE_PERMISSION_DENIED", () => plugin.call("version"));

  const { token: secret, ...token } = await host.createToken("viewer", { lifetime: 3_600_000 });
  assert.equal(Date.parse(token.expires) - Date.parse(token.created), 3_600_000);
  assert.deepEqual([await host.findToken(secret), await host.tokens()], [token, [token]]);
  await host.revokeToken(token.id);
  assert.equal(await host.findToken(secret), null);
  await failure(INVALID, () => host.setKeys("short"));
});

test("schedules run until they are aborted", async () => {
  const [host, stop] = [await open(), new AbortController()];
  await host.install(folderOf(1), { grants: ["schedule:tick"] });
  const running = host.runSchedules({ signal: stop.signal });
  while ((await host.usage()).length === 0) await sleep(50);
  stop.abort();
  await assert.rejects(running, { name: "AbortError" });
  assert.equal((await host.usage())[0].failed, 0);
});
