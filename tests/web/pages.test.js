// What a user does in a plugin's pages: links, the history, and dialogs.

import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { application, download, frameOf, isFirefox, launchBrowser, outside, reached } from "./support.js";

const open = await application(await launchBrowser());
const heading = (page, name) => page.frameLocator("iframe").getByRole("heading", { name, exact: true }).waitFor();
const follow = (page, name) => page.frameLocator("iframe").getByRole("link", { name }).click();
const kinds = (page) => page.evaluate(() => events.map(({ kind }) => kind));

test("a page that never calls ready hears events", async (t) => {
  const { page } = await open(t, "first");
  await heading(page, "First");
  await page.evaluate(() => mounted.setTheme("dark"));
  await page.frameLocator("iframe").getByText("dark").waitFor();
});

test("a link to the outside goes to openExternal, unless the page has taken it", async (t) => {
  const { page } = await open(t, "first");
  // With a second frame the user is asked, whenever the last gesture was.
  await heading(page, "First");
  await follow(page, "Routed");
  await page.evaluate(
    () => document.body.append(document.createElement("object")) ?? dispatchEvent(new Event("keydown")),
  );
  await follow(page, "Outside");
  await page.getByText(`${outside}/linked`).waitFor();
  const [opened] = await Promise.all([
    page.context().waitForEvent("page"),
    page.getByRole("button", { name: "Open" }).click(),
  ]);
  await opened.waitForURL(`${outside}/linked`);
  await heading(page, "First");
  deepEqual([reached.filter((path) => path !== "/favicon.ico"), await kinds(page)], [["/linked"], ["opened"]]);
});

test("Back and Forward go between pages, each in a session of its own", async (t) => {
  const { page, event } = await open(t, "first");
  await follow(page, "Second");
  await heading(page, "Second ?a=1#b");
  equal((await event("crash")).message, "Cannot load payload/ui/absent.js");
  for (const [at, step, name] of [
    [2, -1, "First"],
    [3, 1, "Second ?a=1#b"],
    [4, -1, "First"],
  ]) {
    await page.evaluate((step) => history.go(step), step);
    await event("opened", at);
    await heading(page, name);
  }
  const sessions = await page.evaluate(() => events.flatMap(({ context }) => context?.instance_id ?? []));
  deepEqual([new Set(sessions).size, (await kinds(page)).includes("closed")], [5, false]);
});

test("a page that has gone is reported, and Back returns from it", async (t) => {
  const { page, event } = await open(t, "first");
  const leave = () => page.frames()[1].evaluate((url) => void setTimeout(() => (location.href = url)), outside);
  const ways = [
    [() => follow(page, "Absent"), "the plugin has no file payload/ui/absent.html"],
    [
      () => follow(page, "Picture"),
      "the frame has gone to something that is no page of the plugin, or cannot load one",
    ],
  ];
  // Firefox keeps the page when a navigation is blocked.
  if (!isFirefox) ways.push([leave, ways[1][1]]);
  for (const [at, [go, why]] of ways.entries()) {
    if (at) await page.evaluate(() => history.back());
    await event("opened", at);
    await heading(page, "First");
    await go();
    const { message, details } = (await event("closed", at)).error;
    deepEqual([message, details], [`the session has ended: ${why}`, { reason: "page_gone" }]);
  }
});

test("a dialog takes the focus, names sizes for people, and closes on Escape", async (t) => {
  const { page, frame } = await open(t);
  await frame.click("button");
  const answer = frame.evaluate(() => sdk.files.openFile({ extensions: ["md"], max_bytes: 2048 }));
  await page.locator("dialog button:focus", { hasText: "Choose file" }).waitFor();
  await page.setInputFiles("dialog input", { name: "a.md", mimeType: "text/markdown", buffer: Buffer.alloc(2049) });
  await page.getByText("That file is larger than 2 KiB.").waitFor();
  await page.keyboard.press("Escape");
  equal(await answer, null);
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
  equal(await page.evaluate(() => document.activeElement.tagName), "IFRAME");
});

test("an export stores nothing, so a reload in the middle leaves nothing", async (t) => {
  const { page, frame, event, request } = await open(t);
  const save = (frame) => frame.evaluate(() => void sdk.files.exportBlob(new File(["tea"], "茶.txt")).catch(() => {}));
  await save(frame);
  await page.locator("dialog button:focus", { hasText: "Cancel" }).waitFor();
  await frame.evaluate(() => void setTimeout(() => location.reload()));
  await event("opened", 1);
  deepEqual([(await request("control.inspect")).usage.blob.used, await page.locator("dialog").count()], [0, 0]);
  await page.waitForFunction(() => !document.querySelector("iframe").style.opacity);
  await save(await frameOf(page));
  deepEqual(await download(page), ["茶.txt", "tea"]);
});

test("no integer changes on its way through the SDK", async (t) => {
  const { page, frame, event } = await open(t);
  const shown = await frame.evaluate(async () => {
    await sdk.storage.set("n", [1234567890123456789n, -(10n ** 30n), 2 ** 60, 1e21, 0.1 + 0.2, "9007199254740993"]);
    const value = await sdk.storage.get("n");
    await sdk.events.emit("n", value);
    return value.map((it) => `${typeof it} ${it}`);
  });
  const expected = [
    "bigint 1234567890123456789",
    `bigint -1${"0".repeat(30)}`,
    "number 1152921504606847000",
    "number 1e+21",
    "number 0.30000000000000004",
    "string 9007199254740993",
  ];
  await event("event");
  deepEqual(
    [shown, await page.evaluate(() => events.at(-1).payload.map((it) => `${typeof it} ${it}`))],
    [expected, expected],
  );
});
