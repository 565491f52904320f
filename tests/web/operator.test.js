// The operator's page of `witcell serve`. SCREENSHOTS names a folder for pictures of it.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { env, repository, scratch, start, witcell } from "./programs.js";
import { launchBrowser } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const OTHER = `茶 ${MARKUP}`;

function hostile(version) {
  const folder = join(scratch, `hostile-${version}`);
  cpSync(join(repository, "tests/guests/wat/hostile.wat"), join(folder, "payload/main.wat"));
  const manifest = `id = "test.hostile"\nversion = "${version}"\nname = "${MARKUP}"
    permissions = { required = ["storage.kv"], optional = ["storage.blob"] }\nworkers.main.component = "payload/main.wat"`;
  writeFileSync(join(folder, "plugin.toml"), manifest);
  return folder;
}

mkdirSync(env.WITCELL_HOME, { recursive: true });
writeFileSync(join(env.WITCELL_HOME, "settings.toml"), "[plans.free]\nbudget = { fuel = 100_000, per = 'month' }");
witcell("tenant", "set", "acme", "--plan", "free");
witcell("tenant", "enable", OTHER);
witcell("install", hostile("1.0.0"), "--yes", "--tenant", "acme");
witcell("install", hostile("1.1.0"), "--yes", "--tenant", "acme", "--upgrade");
const [customer, operator] = [["--tenant", "acme", "--role", "operator"], ["--any-tenant"]].map((flags) =>
  witcell("token", "create", ...flags).trim(),
);
const [{ line: server }, browser] = [await start("serve"), await launchBrowser()];
const ids = [...Array.from({ length: 59 }, (_, number) => `order-${number}`), MARKUP];
for (const path of [
  ...ids.map((id) => `spin?fuel=1000&request_id=${encodeURIComponent(id)}`),
  ...Array(20).fill("count"),
]) {
  await fetch(`${server}/v1/plugins/test.hostile/operations/${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${customer}` },
  });
}

async function signIn(token, viewport = { width: 1366, height: 768 }) {
  const page = await browser.newPage({ viewport });
  page.on("pageerror", (error) => assert.fail(error));
  await page.goto(`${server}/operator`);
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
  return page;
}

const showsCalls = (page, count) =>
  page.waitForFunction((count) => document.querySelectorAll("#calls > *").length === count, count);

test("it shows nothing without a good token", async () => {
  const page = await signIn("wrong");
  await page.getByText("This token is unknown, expired or revoked.").waitFor();
  assert.deepEqual([await page.locator("main").isVisible(), await page.getByLabel("Token").isVisible()], [false, true]);
});

test("a customer sees its installations, usage and failures, all as text", async () => {
  const page = await signIn(customer);
  await showsCalls(page, 50);
  const [calls, failures, , fuel] = await page.locator(".figure").allTextContents();
  assert.deepEqual([calls, failures, fuel.replace(/\.\d/, "")], ["80", "60", "60K of 100K"]);
  const words = await page.locator("#installations :is(strong, span)").allTextContents();
  assert.deepEqual(words, [
    MARKUP,
    "test.hostile",
    "1.1.0",
    "enabled",
    "Granted",
    "storage.kv",
    "Not granted",
    "storage.blob",
    "Kept versions",
    "1.0.0",
  ]);
  await page.getByRole("button", { name: "Older calls" }).click();
  await showsCalls(page, 60);
  await page.getByLabel("Request id").fill(MARKUP);
  await page.getByRole("button", { name: "Search" }).click();
  await showsCalls(page, 1);
  await page.locator("summary").click();
  await page.locator("#calls p.bad").getByText("fuel").waitFor();
  assert.deepEqual([await page.locator("main img").count(), await page.locator("#tenant").isVisible()], [0, false]);
  await page.getByRole("button", { name: "Sign out" }).click();
  assert.deepEqual(
    [await page.locator("#calls > *").count(), await page.evaluate(() => sessionStorage.token)],
    [0, undefined],
  );
});

test("an operator switches between tenants", async () => {
  const page = await signIn(operator);
  await showsCalls(page, 50);
  assert.deepEqual(await page.locator("#tenant option").allTextContents(), ["acme", OTHER]);
  await page.locator("#tenant").selectOption({ index: 1 });
  await page.getByText("with no budget").waitFor();
  assert.deepEqual(await page.locator(".figure").allTextContents(), ["0", "0", "0 µs", "0"]);
});

for (const [device, viewport] of Object.entries({
  laptop: { width: 1366, height: 768 },
  phone: { width: 375, height: 740 },
})) {
  test(`it fits a ${device} in both themes`, async () => {
    const page = await signIn(operator, viewport);
    await showsCalls(page, 50);
    await page.locator("summary").first().click();
    const backgrounds = [];
    for (const theme of ["light", "dark"]) {
      const [background, overflow] = await page.evaluate(() => [
        getComputedStyle(document.body).backgroundColor,
        [...document.querySelectorAll("body *")].filter((it) => it.getBoundingClientRect().right > innerWidth).length,
      ]);
      assert.equal(overflow, 0);
      backgrounds.push(background);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${device}-${theme}.png`), fullPage: true });
      await page.locator("#theme").click();
    }
    assert.deepEqual(backgrounds, ["rgb(243, 244, 247)", "rgb(16, 17, 22)"]);
  });
}
