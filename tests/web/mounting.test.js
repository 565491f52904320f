// Why a mount has failed or ended, so that an application knows what to do.

import { deepEqual, equal } from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { witcell } from "./programs.js";
import { application, launchBrowser, link } from "./support.js";

const browser = await launchBrowser();
const open = await application(browser);
const verdict = ({ error }) => [error.code.replace("PLUGIN_WORKSPACE_", ""), error.details?.reason, error.retryable];

test("each refusal has its own code and reason", async (t) => {
  const [stopped, unwelcoming] = [await open.serve(), await open.serve()];
  await (stopped.kill() && once(stopped, "exit"));
  for (const [options, expected] of [
    [{ token: "not-one-of-its-tokens" }, ["PERMISSION_DENIED", "token", false]],
    [{ token: "sec ret" }, ["PERMISSION_DENIED", "token", false]],
    [{ token: open.viewer }, ["PERMISSION_DENIED", "role", false]],
    [{ server: unwelcoming.line }, ["PERMISSION_DENIED", "origin", false]],
    [{ theme: "purple" }, ["INVALID_REQUEST", undefined, false]],
    [{ workspace: "absent" }, ["INVALID_REQUEST", undefined, false]],
    [{ server: "ftp://127.0.0.1" }, ["INVALID_REQUEST", undefined, false]],
    [{ server: stopped.line }, ["REQUEST_FAILED", "unreachable", true]],
  ]) {
    const { page, event } = await open(t, options);
    const closed = await event("closed");
    const later = await page.evaluate(() => mounted.request("control.binding").catch(({ message }) => message));
    deepEqual([verdict(closed), later, /sec ret|its-tokens/.test(later)], [expected, closed.error.message, false]);
  }
});

test("a token may end in a newline, and the server may be relative", async (t) => {
  const { page, event } = await open(t, { token: `\ufeff${open.token}\r\n`, server: open.server.replace("http:", "") });
  equal((await event("opened")).context.plugin_id, "test.web");
  await page.frameLocator("iframe").getByRole("button").waitFor();
});

test("a connection that is cut without a word fails what is waiting", async (t) => {
  const network = await link(open.server);
  const { frame, event } = await open(t, { workspace: "plain", server: network.server });
  const idle = await open(t);
  network.isCut = true;
  const failure = await frame.evaluate(() => sdk.storage.set("k", 1).catch(({ details }) => details));
  deepEqual(
    [failure, verdict(await event("closed"))],
    [{ reason: "connection_lost" }, ["SESSION_EXPIRED", "connection_lost", true]],
  );
  equal(await idle.frame.evaluate(() => sdk.storage.get("k")), null);
});

test("a session says that its server is stopping, or that its plugin has changed", async (t) => {
  const other = await open.serve("--allow-origin", open.address);
  const [stopping, revoked] = [await open(t, { workspace: "plain", server: other.line }), await open(t)];
  other.kill();
  deepEqual(verdict(await stopping.event("closed")), ["SESSION_EXPIRED", "server_stopping", true]);
  witcell("revoke", "test.web", "net.fetch");
  deepEqual(verdict(await revoked.event("closed")), ["SESSION_EXPIRED", "revoked", false]);
  deepEqual(await revoked.frame.evaluate(() => sdk.storage.get("k").catch(({ details }) => details)), {
    reason: "revoked",
  });
});
