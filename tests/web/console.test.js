// `witcell dev`, used as an author would.

import { deepEqual, equal, match } from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { browser, edit, frameOf, outside, plugin, reached, repository, scratch, start } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
const BUILD = { timeout: 300_000 };

async function visit(t, folder, ...flags) {
  const page = await browser.newPage({ locale: "en-US" });
  t.after(() => page.close());
  await page.goto(await start("dev", folder, ...flags));
  const tab = (name) => page.getByRole("tab", { name }).click();
  const run = async (name, input, verb = "Run") => {
    const item = page.locator("details.item", { has: page.getByText(name, { exact: true }) }).filter({ visible: true });
    await item.evaluate((details) => (details.open = true));
    if (input) await item.locator("textarea").fill(JSON.stringify(input));
    await item.getByRole("button", { name: verb }).click();
    return item;
  };
  return { page, tab, run };
}

test("the notes example works in both languages, and keeps its data across builds", async (t) => {
  const folder = join(scratch, "examples/notes");
  for (const part of ["examples/notes", "guest-sdk", "wit"])
    cpSync(join(repository, part), join(scratch, part), { recursive: true });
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
  await page.getByLabel("Locale").fill("zh-CN");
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
