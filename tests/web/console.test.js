// `witcell dev`, used as an author would.

import { deepEqual, equal, match } from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { edit, env, guest, launch, notesFolder, repository, scratch, witcell } from "./programs.js";
import { frameOf, launchBrowser, outside, plugin, reached } from "./support.js";

const browser = await launchBrowser();
const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
const BUILD = { timeout: 300_000 };
/** A test can put a script before a toolchain's program here. */
const PATH = `${scratch}:${env.PATH}`;

async function visit(t, folder, ...flags) {
  const page = await browser.newPage({ locale: "en-US" });
  t.after(() => page.close());
  const dev = await launch("witcell", ["dev", folder, "--port", "0", ...flags], { env: { ...env, PATH } });
  await page.goto(dev.line);
  const tab = (name) => page.getByRole("tab", { name }).click();
  const run = async (name, input, verb = "Run") => {
    const item = page.locator("details.item", { has: page.getByText(name, { exact: true }) }).filter({ visible: true });
    await item.evaluate((details) => (details.open = true));
    if (input) await item.getByLabel("Input of").fill(typeof input === "string" ? input : JSON.stringify(input));
    await item.getByRole("button", { name: verb, exact: true }).click();
    return item;
  };
  return { page, tab, run, dev };
}

test("the notes example works in both languages, and keeps its data across builds", async (t) => {
  const folder = notesFolder();
  const { page, tab, run } = await visit(t, folder, "--grant", "all");
  const notes = page.frameLocator("iframe");
  await notes.getByPlaceholder("Title").fill("Buy tea");
  await notes.getByRole("button", { name: "Add" }).click();
  await notes.getByText("Buy tea").waitFor();
  equal(await page.getByLabel("Input of search").inputValue(), '{\n  "query": ""\n}');
  deepEqual(JSON.parse(await (await run("search")).locator("output pre").textContent()), [
    { id: 1, title: "Buy tea", text: "", done: false },
  ]);

  await tab("Agent");
  const answer = await run("note.add", { title: "买牛奶" }, "Send");
  equal(JSON.parse(await answer.locator("output pre").textContent()).last_action.status, "applied");
  deepEqual(await page.locator("#agent .pill").allTextContents(), Array(4).fill("holds"));
  await notes.getByRole("button", { name: "Ask the Agent" }).click();
  await page.getByAltText("The capture").waitFor();
  await page.getByLabel("Locale").clear();
  await page.getByLabel("Locale").pressSequentially("zh-CN");
  await page.getByLabel("Locale").blur();
  await notes.getByRole("heading", { name: "笔记" }).waitFor();

  const source = join(folder, "worker/src/lib.rs");
  edit(source, (text) => `${text}\nfn broken() -> u8 { "text" }`);
  await page.locator("#problem").getByText("mismatched types").waitFor(BUILD);
  await page.getByRole("button", { name: "Reload" }).click();
  await notes.getByText("买牛奶").waitFor();
  edit(source, (text) => text.replace(/fn broken.*/, "").replace("a note needs a title", "name it"));
  await page.locator("#problem").waitFor({ ...BUILD, state: "hidden" });
  edit(join(folder, "payload/i18n/zh-CN.json"), (text) => text.replace('"笔记"', '"我的笔记"'));
  await notes.getByRole("heading", { name: "我的笔记" }).waitFor();
  await notes.getByText("买牛奶").waitFor();
  await notes.locator("#add").click();
  await notes.getByText("name it").waitFor();
});

test("grants are switched, and calls are cancelled and plotted", async (t) => {
  const { page, tab, run } = await visit(t, plugin());
  const set = async () => (await frameOf(page)).evaluate(() => codeOf(sdk.storage.set("colour", "teal")));
  equal(await set(), "PLUGIN_WORKSPACE_PERMISSION_DENIED");
  await tab("Permissions");
  equal(await page.locator(".grant", { hasText: "bot.delete" }).locator(".pill").textContent(), "dangerous");
  await Promise.all([page.waitForEvent("framedetached"), page.locator(".grant", { hasText: "storage.kv" }).click()]);
  equal(await set(), "no error");
  await tab("Storage");
  await page.locator("#storage").getByText('"teal"').waitFor();
  await page.locator("#storage").getByText("12 B of 1 MiB").waitFor();

  await tab("Operations");
  const spin = await run("spin");
  await spin.getByRole("button", { name: "Cancel" }).click();
  match(await spin.locator("output pre").textContent(), /^PLUGIN_WORKER_CANCELLED: /);
  await run("count");
  await page.locator("#call-list .pill.good").waitFor();
  deepEqual(
    [await page.locator("#call-list .pill").allTextContents(), await page.locator("#plots rect").count()],
    [["OK", "CANCELLED"], 4],
  );

  const blocked = page.evaluate(
    () => new Promise((resolve) => addEventListener("securitypolicyviolation", (it) => resolve(it.effectiveDirective))),
  );
  await (await frameOf(page)).evaluate((url) => void setTimeout(() => (location.href = url), 100), outside);
  deepEqual([await blocked, reached], ["frame-src", []]);
});

test("markup in titles, logs, snapshots and stored values stays text", async (t) => {
  const folder = plugin();
  const probe = `[workers.probe]\ncomponent = "payload/probe.wasm"\nsource = ${JSON.stringify(join(repository, "tests/guests/probe"))}\n`;
  edit(join(folder, "plugin.toml"), (text) => text + probe);
  const { page, tab } = await visit(t, folder, "--grant", "all");
  await (await frameOf(page)).evaluate(async (text) => {
    await sdk.ui.setTitle(text);
    await sdk.storage.set(text, text);
    await sdk.storage.blob.put("a", { filename: text.replace("/", "") });
    await sdk.context.publish({ version: 1, text, available_actions: [{ name: text, description: text }] });
    await sdk.agent.trigger(text);
    await sdk.worker.invoke("probe", "sdk.log", { message: text, times: 1 });
    await codeOf(sdk.worker.invoke("probe", "sdk.panic", { message: text }));
    sdk.files.openFile({ extensions: ["md"], title: text }).catch(() => {});
  }, MARKUP);
  await tab("Agent");
  for (const place of [
    "#title",
    "dialog p",
    "#events",
    "#call-list pre:not(.bad)",
    "#call-list pre.bad",
    "#agent pre",
    "#agent summary",
    "#storage pre",
    "#storage summary",
  ]) {
    await page.locator(place, { hasText: MARKUP }).first().waitFor({ state: "attached" });
  }
  deepEqual(
    [await page.locator("#name").textContent(), await page.locator("b, img[src=x]").count()],
    ["<img src=x> Web", 0],
  );
});

const outcome = (item) => item.locator("output pre").textContent();

test("a call shows its progress and its items while it runs, and a page gets them too", async (t) => {
  const folder = plugin();
  const ticks = `(component (core module $m (func (export "f") (result i32) unreachable)) (core instance $i (instantiate $m))
    (func (export "ticks") (result (stream)) (canon lift (core func $i "f"))))`;
  writeFileSync(join(folder, "payload/ticks.wat"), ticks);
  const source = JSON.stringify(join(repository, "tests/guests/flow"));
  const workers = `[workers.flow]\ncomponent = "payload/flow.wasm"\nsource = ${source}\n[workers.odd]\ncomponent = "payload/ticks.wat"\n`;
  edit(join(folder, "plugin.toml"), (text) => text + workers);
  const { page, run } = await visit(t, folder, "--grant", "all");
  match(await page.locator(".unsupported").textContent(BUILD), /ticks.*without values/);
  const rows = await run("flow / rows", { count: 2, pause_ms: 600_000 });
  await rows.locator(".items", { hasText: '{"n":0,"text":""}' }).waitFor();
  await rows.getByText("1 of 2 rows").waitFor();
  deepEqual(await rows.getByRole("progressbar").evaluate(({ value, max }) => [value, max]), [1, 2]);
  equal(await rows.locator(".logs").textContent(), "[info] row 0\n");
  await rows.getByRole("button", { name: "Cancel" }).click();
  match(await outcome(rows), /^PLUGIN_WORKER_CANCELLED/);
  await outcome(await run("flow / rows", { count: 1000, pause_ms: 0 }));
  await rows.getByText("The last 200 of 1000 items").waitFor();

  const heard = await (await frameOf(page)).evaluate(async () => {
    const heard = { sum: 0 };
    const onItem = ({ n }) => new Promise((resolve) => setTimeout(() => resolve((heard.sum += n))));
    const onProgress = (progress) => Object.assign(heard, progress);
    const { output } = await sdk.worker.invoke("flow", "rows", { count: 300, pause_ms: 0 }, { onItem, onProgress });
    const leave = () => Promise.reject({ code: "left" });
    const left = await codeOf(sdk.worker.invoke("flow", "rows", { count: 2, pause_ms: 600_000 }, { onItem: leave }));
    return { ...heard, output, left };
  });
  deepEqual(heard, { sum: 44_850, done: 300, total: 300, message: "rows", output: [], left: "left" });
});

test("operations show their types, take a form, and keep every number and what was typed", async (t) => {
  const folder = guest("values", "policies = { tight = { fuel = 1 } }");
  const { page, run } = await visit(t, folder, "--grant", "all");
  equal(await outcome(await run("echo.of_u64", '{"value": 9007199254740993}')), '"9007199254740993"');
  const numbers = "[1234567890123456789,1.0,0.10000000000000000001,1e400]";
  equal((await outcome(await run("echo.of_json", `{"value": ${numbers}}`))).replace(/\s/g, ""), numbers);
  equal(await page.locator(":focus").textContent(), "Run");

  const variant = await run("echo.of_variant");
  match(
    await variant.locator(".signature").textContent(),
    /value: empty \| circle\(f64\) \| line_to\(tuple<s32, s32>\)/,
  );
  await variant.getByLabel("value", { exact: true }).selectOption("line_to");
  await variant.getByLabel("value.line_to.1").fill("-7");
  deepEqual(JSON.parse(await outcome(await run("echo.of_variant"))), { line_to: [0, -7] });

  const order = await run("echo.of_order");
  const input = () => page.getByLabel("Input of echo.of_order").inputValue();
  deepEqual(Object.keys(JSON.parse(await input()).value.items[0]), ["unit_price", "label", "note"]);
  await order.getByLabel("Add to value.items").click();
  await order.getByLabel("Give value.items[1].note").check();
  await order.getByLabel("value.items[1].note", { exact: true }).fill("茶");
  const buffer = Buffer.alloc(5000, 7);
  await order.getByLabel("File for value.attachment").setInputFiles({ name: "a.bin", mimeType: "a/b", buffer });
  await page.waitForFunction(() => Object.values(sessionStorage).join().includes("a.bin"));
  const { items, attachment } = JSON.parse(await outcome(await run("echo.of_order")));
  deepEqual([items.map(({ note }) => note), attachment], [[null, "茶"], buffer.toString("base64")]);
  await order.getByLabel("Policy of").selectOption("tight");
  match(await outcome(await run("echo.of_order")), /^PLUGIN_WORKER_FUEL_EXHAUSTED/);
  match(await outcome(await run("handles.counter.new")), /^"h[\w-]{48}"$/);

  const typed = await input();
  edit(join(folder, "plugin.toml"), (text) => text.replace("tight", "other"));
  await order.locator("option", { hasText: "other" }).waitFor({ ...BUILD, state: "attached" });
  equal(await input(), typed);
  await page.reload();
  deepEqual(
    [await input(), await order.getByLabel("value.items[1].note", { exact: true }).inputValue()],
    [typed, "茶"],
  );

  for (const width of [960, 1100]) {
    await page.setViewportSize({ width, height: 800 });
    await run("top_level");
    equal((await page.locator("#call-list .cut").first().boundingBox()).width > 150, true);
  }
});

test("switches show what the host holds, during a build and after a refusal", async (t) => {
  const folder = guest("probe", "requires = ['a.absent']\n[permissions]\noptional = ['storage.kv', 'agent.capture']");
  edit(join(folder, "plugin.toml"), (text) =>
    text.replace("requires", "[workers.other]\ncomponent = 'payload/main.wasm'\nrequires"),
  );
  const { page, tab, run } = await visit(t, folder, "--grant", "storage.kv");
  const get = async () => (await tab("Operations")) ?? outcome(await run("main / sdk.get", { key: "k" }));
  const toggle = (grant) => page.locator(".grant", { hasText: grant }).getByRole("switch");
  equal(await get(), "null");
  await tab("Permissions");
  await toggle("service:a.absent").click();
  await page.getByText(/^Nothing has changed: /).waitFor();
  deepEqual(
    [await page.locator("#permissions :checked").count(), await page.locator("#problem").isHidden()],
    [1, true],
  );

  writeFileSync(join(scratch, "cargo"), '#!/bin/sh\nwhile [ -e "$0" ]; do sleep 0.1; done\nexec cargo "$@"', {
    mode: 0o755,
  });
  t.after(() => rmSync(join(scratch, "cargo"), { force: true }));
  edit(join(folder, "plugin.toml"), (text) => `${text}\n`);
  await page.getByText("Building…").waitFor();
  await toggle("storage.kv").click();
  await page.locator("#permissions :checked").waitFor({ state: "detached" });
  match(await page.locator(".grant:focus-within").textContent(), /^storage\.kv/);
  match(await get(), /PLUGIN_WORKSPACE_PERMISSION_DENIED/);
  equal(await page.locator("#build").textContent(), "Building…");

  await outcome(await run("main / sdk.panic", { message: "no good" }));
  await tab("Events");
  await page.locator("#event-list summary", { hasText: "crash" }).click();
  await page.locator("#event-list pre", { hasText: "no good" }).waitFor();
  match(await page.locator("#warnings").textContent(), /agent\.capture/);
});

test("Storage says what it leaves out and stays open, and the Agent tab knows of the end", async (t) => {
  const { page, tab } = await visit(t, plugin(), "--grant", "all");
  const frame = await frameOf(page);
  await frame.evaluate(async () => {
    const set = (key, value) => sdk.storage.set(key, value).catch(() => set(key, value));
    for (let at = 0; at < 501; at++) await set(`k${String(at).padStart(3, "0")}`, 1234567890123456789n);
    await sdk.context.publish({ version: 1 });
  });
  await tab("Storage");
  await page.getByText("Only the first 500 are shown.").waitFor();
  await page.getByText("k001").click();
  await frame.evaluate(() => sdk.storage.set("k001", "changed"));
  await page.getByText('"changed"').waitFor();
  await page.getByPlaceholder("Keys that begin").fill("k5");
  await page.getByText("k001").waitFor({ state: "detached" });
  deepEqual(await page.locator("#storage details").allTextContents(), ["k5001234567890123456789"]);

  await tab("Agent");
  deepEqual(await page.locator("#agent .pill").allTextContents(), Array(4).fill("holds"));
  await frame.evaluate(() => void setTimeout(sdk.ui.close));
  await page.getByText("no session").first().waitFor();
  equal(await page.getByText("holds").count(), 0);
});

test("a new plugin is built once, though its build writes among its sources", async (t) => {
  const folder = join(scratch, "new");
  witcell("new", folder, "--lang", "python");
  // It stands in for the real one, which takes half a minute.
  const script = `#!/bin/sh
    for last; do :; done
    case "$*" in *bindings*) mkdir -p "$last/wit_world" && echo a >"$last/wit_world/a.py" ;; *) cp ${JSON.stringify(join(scratch, "a.wasm"))} "$last" ;; esac`;
  writeFileSync(join(scratch, "componentize-py"), script, { mode: 0o755 });
  writeFileSync(join(scratch, "a.wasm"), Buffer.from("0061736d0d000100", "hex"));
  const { page, dev } = await visit(t, folder);
  const session = page.locator("#session", { hasText: /^session / });
  const first = await session.textContent();
  // This is noticed only after all that came before it, and needs no build.
  writeFileSync(join(folder, "payload/new.txt"), "");
  await session.filter({ hasNotText: first }).waitFor();
  deepEqual(dev.messages.match(/^Built /gm), ["Built "]);
});
