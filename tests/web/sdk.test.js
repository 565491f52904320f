// Every member of `window.stabledgePlugin`, and every host event.

import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { application, download, isFirefox, launchBrowser, outside, reached } from "./support.js";

const open = await application(await launchBrowser());

test("it has exactly the 32 members, before the page's first script", async (t) => {
  const { frame } = await open(t);
  const members = await frame.evaluate(() => {
    const names = (part, path) =>
      Object.entries(part).flatMap(([name, it]) =>
        typeof it === "object" ? names(it, `${path}${name}.`) : path + name,
      );
    return names(sdk, "");
  });
  const expected = `ready i18n.locale i18n.t i18n.messages i18n.onChange context.publish agent.trigger events.on
    events.emit storage.get storage.set storage.delete storage.getUsage storage.blob.put storage.blob.delete
    storage.blob.list storage.blob.resolve files.exportBlob files.openFile worker.invoke worker.invokeCancelable
    worker.status worker.cancel services.invoke net.fetch ui.setTitle ui.setDirty ui.requestPlacement ui.openExternal
    ui.capture.register ui.capture.capture ui.close`.split(/\s+/);
  deepEqual([members, members.length], [expected, 32]);
  const loaded = () => [
    heard,
    document.compatMode,
    document.querySelector("button").offsetWidth,
    document.images[0].width,
  ];
  deepEqual(await frame.evaluate(loaded), [
    ["inline script: object", "module", "stabledge:ready"],
    "CSS1Compat",
    123,
    7,
  ]);
  const { plugin_id, workspace_id, placement, theme } = await frame.evaluate(() => context);
  deepEqual([plugin_id, workspace_id, placement, theme], ["test.web", "plain", "replace_editor", "light"]);
});

test("theme, locale and placement follow the host", async (t) => {
  const { page, frame } = await open(t);
  const words = () => [sdk.i18n.locale, sdk.i18n.t("home"), sdk.i18n.t("toString", "else"), sdk.i18n.messages()];
  deepEqual(await frame.evaluate(words), ["en", "Home", "else", { home: "Home" }]);
  await frame.evaluate(() => {
    heard = [];
    sdk.i18n.onChange(() => heard.push("unsubscribed"))();
    sdk.i18n.onChange(() => heard.push(sdk.i18n.t("home")));
    window.all = Promise.all(["host.theme_changed", "host.locale_changed", "host.context"].map(next));
  });
  await page.evaluate(() => [mounted.setTheme("dark"), mounted.setLocale("zh"), mounted.setPlacement("replace_both")]);
  const [theme, locale, context] = await frame.evaluate(() => all);
  deepEqual([theme, locale], [{ theme: "dark" }, { locale: "zh-CN", messages: { home: "首页" } }]);
  deepEqual([context.placement, await frame.evaluate(() => heard)], ["replace_both", ["首页"]]);
});

test("values and blobs are stored, and a ref shows in an image", async (t) => {
  const { frame } = await open(t);
  const result = await frame.evaluate(async () => {
    const { get, set, getUsage, blob, delete: remove } = sdk.storage;
    const values = [await set("k", { a: "茶" }), await get("k"), await remove("k"), await get("k")];
    const bytes = Uint8Array.from({ length: 2_500_000 }, (_, at) => at % 251);
    const large = await blob.put(bytes, { media_type: "application/x-test", filename: "a.bin" });
    const back = new Uint8Array(await (await fetch((await blob.resolve(large.blob_id)).ref)).arrayBuffer());
    const picture = await blob.put(await png());
    const image = Object.assign(new Image(), { src: picture.ref });
    await image.decode();
    await blob.delete(picture.blob_id);
    const listed = (await blob.list()).map(({ filename, size }) => [filename, size]);
    const [{ used }, isSame] = [(await getUsage()).blob, bytes.every((byte, at) => back[at] === byte)];
    await blob.delete(large.blob_id);
    return [values, isSame, image.width, listed, used, await codeOf(set("k", "x".repeat(70_000)))];
  });
  const listed = [["a.bin", 2_500_000]];
  deepEqual(result, [
    [null, { a: "茶" }, null, null],
    true,
    30,
    listed,
    2_500_000,
    "PLUGIN_WORKSPACE_KV_ITEM_TOO_LARGE",
  ]);
});

test("files are opened, saved and dropped through the host's page", async (t) => {
  const { page, frame, event } = await open(t);
  const openFile = () => frame.evaluate(async () => (window.file = await sdk.files.openFile({ extensions: ["md"] })));
  deepEqual((await Promise.all([openFile(), page.getByText("Cancel").click()]))[0], null);
  page.on("filechooser", (chooser) =>
    chooser.setFiles({ name: "茶.MD", mimeType: "text/markdown", buffer: Buffer.from("# Tea") }),
  );
  const [{ filename, size }] = await Promise.all([openFile(), page.getByText("Choose file").click()]);
  deepEqual([filename, size], ["茶.MD", 5]);
  const saved = await Promise.all([
    frame.evaluate(() => sdk.files.exportBlob(file, { suggested_filename: "out.md" })),
    download(page),
  ]);
  deepEqual(saved, [{ saved: true }, ["out.md", "# Tea"]]);

  await frame.evaluate(() => void (window.dropped = next("host.files_dropped")));
  for (const name of ["a.exe", "b.md"]) {
    const dataTransfer = await page.evaluateHandle((name) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["dropped"], name));
      return transfer;
    }, name);
    await page.dispatchEvent(".witcell-drop", "drop", { dataTransfer });
  }
  const read = async () =>
    Promise.all((await dropped).files.map(async (it) => [it.filename, await (await fetch(it.ref)).text()]));
  deepEqual(await frame.evaluate(read), [["b.md", "dropped"]]);
  await event("drop_refused");
});

test("workers are invoked, watched, cancelled and timed out", async (t) => {
  const { frame } = await open(t);
  const result = await frame.evaluate(async () => {
    const { invoke, invokeCancelable, status, cancel } = sdk.worker;
    const changed = next("worker.lifecycle_changed");
    const { output } = await invoke("main", "count");
    const { request_id, result } = invokeCancelable({ worker_id: "main" }, "spin", null, { timeout_ms: 200_000 });
    const code = codeOf(result);
    while ((await status(request_id)).state !== "running");
    const ends = [await cancel(request_id), await code, await codeOf(invoke("main", "spin", null, { timeout_ms: 30 }))];
    return [output, (await changed).worker_id, ends, await status("other")];
  });
  deepEqual(result, [
    1,
    "main",
    [{ state: "cancelled" }, "PLUGIN_WORKER_CANCELLED", "PLUGIN_WORKER_TIMEOUT"],
    { state: "unknown" },
  ]);
});

test("the Bridge waits 30 s, or 5 s past a call's time-out", async (t) => {
  const deaf = (page) =>
    page.routeWebSocket(/session/, (client) => {
      const server = client.connectToServer();
      client.onMessage((frame) => /storage.get|worker.invoke/.test(frame) || server.send(frame));
    });
  const { frame } = await open(t, "plain", deaf);
  const result = await frame.evaluate(async () => {
    const [waits, real] = [[], setTimeout];
    window.setTimeout = (then, wait) => waits.push(wait) && real(then);
    return [
      await codeOf(sdk.storage.get("k")),
      await codeOf(sdk.worker.invoke("main", "count", null, { timeout_ms: 100 })),
      waits.slice(0, 2),
    ];
  });
  deepEqual(result, ["PLUGIN_WORKSPACE_BRIDGE_TIMEOUT", "PLUGIN_WORKSPACE_BRIDGE_TIMEOUT", [30_000, 5100]]);
});

test("services and fetches go through the host", async (t) => {
  const { frame } = await open(t);
  const result = await frame.evaluate(async (outside) => {
    const reply = await sdk.net.fetch(`${outside}/fetched`, { method: "POST", body: "hi" });
    const { ok, result } = await sdk.services.invoke("host.workspace", "pipeline.list");
    return [
      reply.status,
      reply.json(),
      ok,
      result,
      await codeOf(sdk.net.fetch(outside.replace("127.0.0.1", "localhost"))),
    ];
  }, outside);
  deepEqual(
    [result, reached],
    [[200, { from: "outside" }, true, [], "PLUGIN_WORKSPACE_PERMISSION_DENIED"], ["/fetched"]],
  );
});

test("the host hears of titles, changes, events, crashes and the end", async (t) => {
  const { page, frame, event } = await open(t);
  const refusal = await frame.evaluate(async () => {
    await sdk.ui.setTitle("T");
    await sdk.ui.setDirty(true);
    await sdk.ui.requestPlacement("replace_both");
    await sdk.events.emit("saved", { n: 1 });
    return codeOf(sdk.ui.requestPlacement("replace_files"));
  });
  equal(refusal, "PLUGIN_WORKSPACE_PERMISSION_DENIED");
  deepEqual(await page.evaluate(() => events.slice(1)), [
    { kind: "title", title: "T" },
    { kind: "dirty", dirty: true },
    { kind: "placement", placement: "replace_both" },
    { kind: "event", name: "saved", payload: { n: 1 } },
  ]);
  await frame.addScriptTag({ content: "setTimeout(() => { throw new Error('broken'); })" });
  equal((await event("crash")).message.split(" (")[0], isFirefox ? "Error: broken" : "Uncaught Error: broken");
  await frame.evaluate(() => void setTimeout(sdk.ui.close));
  deepEqual([await event("closed"), await page.locator("iframe").count()], [{ kind: "closed", error: null }, 0]);
});

test("a link opens after a click, and not on the page's word", async (t) => {
  const { page, frame } = await open(t);
  await frame.evaluate(
    (url) => (document.querySelector("button").onclick = () => sdk.ui.openExternal(url)) && 0,
    `${outside}/link`,
  );
  const opens = async (button) => {
    const [opened] = await Promise.all([page.context().waitForEvent("page"), button.click()]);
    await opened.waitForURL(`${outside}/link`);
    equal(await opened.evaluate(() => opener), null);
  };
  // The driver's own gestures are recent, which the host module must get past.
  await page.evaluate(() => {
    const now = performance.now.bind(performance);
    performance.now = () => now() + 6000;
  });
  await opens(frame.locator("button"));
  await page.evaluate(() => document.body.append(document.createElement("iframe")));
  await frame.click("button");
  await opens(page.getByRole("button", { name: "Open" }));

  // Nothing may be evaluated in this page, because the browser would count that as a gesture.
  let said;
  const listen = (page) => void (said = page.waitForEvent("console", (line) => line.type() === "log"));
  const pushy = await open(t, "pushy", listen);
  // Firefox's driver makes such a gesture as it opens the page, so there the user is asked.
  if (isFirefox) await pushy.page.getByRole("button", { name: "Cancel" }).click();
  equal((await said).text(), "PLUGIN_EXTERNAL_OPEN_FAILED");
});

test("captures and triggers reach the Agent", async (t) => {
  const { frame, request, event } = await open(t);
  const result = await frame.evaluate(async () => {
    const early = await codeOf(sdk.agent.trigger("too early"));
    window.asked = next("host.capture_requested");
    window.unregister = sdk.ui.capture.register("canvas", async () => ({ blob: await png(), width: 30, height: 20 }));
    const { ref, width, height } = await sdk.ui.capture.capture("canvas");
    const published = await sdk.context.publish({ version: 4 });
    await sdk.agent.trigger({ message: "Look", capture_provider_id: "canvas" });
    return [
      early,
      published,
      (await fetch(ref)).headers.get("content-type"),
      width,
      height,
      (await asked).max_long_edge,
    ];
  });
  deepEqual(result, ["PLUGIN_WORKSPACE_NOT_ACTIVE", { version: 4 }, "image/png", 30, 20, 100]);
  const { message, capture } = await event("trigger");
  deepEqual(
    [message, capture.width, (await request("control.capture", { provider_id: "canvas" })).data],
    ["Look", 30, capture.data],
  );
  equal(
    await frame.evaluate(() => codeOf(Promise.resolve(unregister()).then(() => sdk.ui.capture.capture("canvas")))),
    "PLUGIN_CAPTURE_FAILED",
  );
});

test("a page written from the specification answers actions across a failure and a reload", async (t) => {
  const { page, request } = await open(t, "items");
  const shows = async (text) => {
    await page.frameLocator("iframe").getByText(text, { exact: true }).waitFor();
    while (!(await request("control.binding")).bound);
  };
  const add = async (title) => {
    const action = { method: "invoke_action", event: "item.add", payload: { title } };
    const { applied, version, last_action } = await request("control.use_tool", {
      tool: "plugin_workspace",
      arguments: action,
    });
    return [applied, version, last_action.status];
  };
  await shows("1:");
  deepEqual(
    [await add("tea"), await add("")],
    [
      [true, 2, "applied"],
      [true, 3, "failed"],
    ],
  );
  await page.frames()[1].evaluate(() => void setTimeout(() => location.reload()));
  await page.waitForFunction(() => events.filter(({ kind }) => kind === "opened").length === 2);
  await shows("2: tea");
  deepEqual(await add("milk"), [true, 3, "applied"]);
});
