// What a hostile page cannot reach.

import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { application, launchBrowser, outside, reached } from "./support.js";

const open = await application(await launchBrowser());

test("the frame reaches neither its parent nor the token", async (t) => {
  const { page, frame } = await open(t);
  equal(await page.getAttribute("iframe", "sandbox"), "allow-scripts");
  const found = await frame.evaluate(async () => {
    const tries = [
      () => parent.document.body,
      () => parent.mounted,
      () => localStorage,
      () => document.cookie,
      () => (top.location = "about:blank"),
    ];
    const errors = tries.map((attempt) =>
      Promise.resolve()
        .then(attempt)
        .catch(({ name }) => name),
    );
    return [
      origin,
      await Promise.all(errors),
      JSON.stringify([location.href, document.referrer, name, context, document.documentElement.outerHTML]),
    ];
  });
  deepEqual([found[0], found[1], found[2].includes(open.token)], ["null", Array(5).fill("SecurityError"), false]);
});

test("a page that takes its port can send no control frame, and gets no second port for the session", async (t) => {
  const { page, frame } = await open(t);
  const answer = await frame.evaluate(async () => {
    const send = MessagePort.prototype.postMessage;
    MessagePort.prototype.postMessage = function (message) {
      send.call(this, { ...message, method: "control.inspect", params: {} });
    };
    return codeOf(sdk.storage.get("k"));
  });
  equal(answer, "PLUGIN_WORKSPACE_INVALID_REQUEST");
  await frame.evaluate(() => void setTimeout(() => parent.postMessage({ type: "witcell:hello" }, "*")));
  await page.waitForFunction(() => new Set(events.map(({ context }) => context?.instance_id)).size === 2);
  equal(frame.isDetached(), true);
});

test("the frame reaches no other session, even with its addresses", async (t) => {
  const [mine, other] = [await open(t), await open(t)];
  const theirs = await other.frame.evaluate(async () => {
    const { request_id, result } = sdk.worker.invokeCancelable("main", "spin");
    result.catch(() => {});
    return { ...(await sdk.storage.blob.put(await png())), request_id, page: location.href };
  });
  const found = await mine.frame.evaluate(async ({ ref, request_id, page }) => {
    const loads = [Object.assign(new Image(), { src: ref }).decode(), fetch(page)];
    const errors = await Promise.all(loads.map((load) => load.catch(({ name }) => name)));
    return [errors, await codeOf(sdk.storage.blob.resolve(ref)), await sdk.worker.cancel(request_id)];
  }, theirs);
  deepEqual(found, [["EncodingError", "TypeError"], "PLUGIN_WORKSPACE_INVALID_REQUEST", { state: "unknown" }]);
});

test("the frame reaches no server, by loading or by navigating", async (t) => {
  const { page, frame } = await open(t);
  const refused = await frame.evaluate(
    async ([url, server]) => {
      const directives = new Set();
      const all = new Promise((resolve) =>
        addEventListener(
          "securitypolicyviolation",
          (it) => directives.add(it.effectiveDirective).size === 8 && resolve(),
        ),
      );
      const worker = new Worker(
        URL.createObjectURL(new Blob([`fetch("${url}/worker").then(() => postMessage(1), () => postMessage(0))`])),
      );
      const tries = [
        () => fetch(`${url}/fetch`, { mode: "no-cors" }),
        () => fetch(`${server}/healthz`, { mode: "no-cors" }),
        () => import(`${url}/module`),
        () => navigator.sendBeacon(`${url}/beacon`),
        () => new WebSocket(`${url.replace("http", "ws")}/socket`),
        () => new EventSource(`${url}/events`),
        () => new FontFace("a", `url(${url}/font)`).load(),
        () => window.open(`${url}/window`),
      ];
      const answered = new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
      await Promise.allSettled(tries.map(async (attempt) => attempt()));
      document.body.innerHTML = `<img src="${url}/img"><link rel="stylesheet" href="${url}/style"><iframe src="${url}/frame"></iframe>
        <link rel="prefetch" href="${url}/prefetch"><video src="${url}/video"></video><object data="${url}/object"></object>
        <base href="${url}/"><form action="${url}/form"></form>`;
      document.forms[0].submit();
      await all;
      return [await answered, directives.has("connect-src")];
    },
    [outside, open.server],
  );
  deepEqual(refused, [0, true]);
  const blocked = page.evaluate(
    () => new Promise((resolve) => addEventListener("securitypolicyviolation", (it) => resolve(it.effectiveDirective))),
  );
  await frame.evaluate((url) => void setTimeout(() => (location.href = `${url}/navigation`), 100), outside);
  equal(await blocked, "frame-src");
  await fetch(`${outside}/from-the-test`);
  deepEqual(reached, ["/from-the-test"]);
});

test("pages and blobs run nothing when opened directly, and end with their session", async (t) => {
  const { page, frame } = await open(t);
  const blob = await frame.evaluate(() =>
    sdk.storage.blob.put("<title>Blob</title><script>document.title = 'ran'</script>", { media_type: "text/html" }),
  );
  const [tab, address] = [await page.context().newPage(), frame.url()];
  await tab.goto(blob.ref);
  deepEqual(await tab.evaluate(() => [document.title, origin]), ["Blob", "null"]);
  await tab.goto(address);
  deepEqual(await tab.evaluate(() => [document.title, origin, typeof heard]), ["Plain", "null", "undefined"]);
  await page.evaluate(() => mounted.request("control.close"));
  deepEqual([(await fetch(blob.ref)).status, (await fetch(address)).status], [404, 404]);
});
