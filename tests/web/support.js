// A browser, and a web application around the test plugin. Needs `chromium` on the PATH, or with BROWSER=firefox
// `firefox-esr`. BROWSER_PATH names another program.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, cpSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, firefox } from "playwright-core";
import { edit, repository, scratch, start, witcell } from "./programs.js";

export const isFirefox = process.env.BROWSER === "firefox";
const downloads = mkdtempSync(join(scratch, "downloads-"));

export async function launchBrowser(options = {}) {
  const name = isFirefox ? "firefox-esr" : "chromium";
  const executablePath = process.env.BROWSER_PATH ?? execFileSync("which", [name], { encoding: "utf8" }).trim();
  // That channel drives an ordinary Firefox, and not Playwright's own build.
  const channel = isFirefox ? "moz-firefox" : undefined;
  const firefoxUserPrefs = { "browser.download.folderList": 2, "browser.download.dir": downloads };
  const settings = { executablePath, channel, firefoxUserPrefs, downloadsPath: downloads, ...options };
  const browser = await (isFirefox ? firefox : chromium).launch(settings);
  after(() => browser.close());
  return browser;
}

/** Accepts the dialog that offers a file. Returns the name and the text of what the browser has saved. */
export async function download(page) {
  const event = isFirefox ? undefined : page.waitForEvent("download");
  await page.getByRole("button", { name: "Save" }).click();
  const saved = await event;
  if (saved) return [saved.suggestedFilename(), readFileSync(await saved.path(), "utf8")];
  // Firefox does not tell its driver of a download from a blob's address.
  for (let tries = 0; tries < 300; tries++) {
    const [name, ...others] = readdirSync(downloads);
    const text = name && !others.length && !name.endsWith(".part") && readFileSync(join(downloads, name), "utf8");
    if (text) return [name, text];
    await sleep(100);
  }
  throw new Error("nothing was saved");
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Stands for the network. */
export const reached = [];
export const outside = await listen(
  createServer((request, response) => {
    reached.push(request.url);
    response.writeHead(200, { "access-control-allow-origin": "*" }).end('{"from": "outside"}');
  }),
);

/** A link to `server` that takes `delay` ms each way, and says nothing more once `isCut` is set. */
export async function link(server, delay = 0) {
  const state = { isCut: false };
  const relay = createTcpServer((near) => {
    const far = connect(new URL(server).port, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      const later = (pass) => (data) => setTimeout(() => state.isCut || pass(data), delay);
      from
        .unref()
        .setNoDelay()
        .on("error", () => {});
      from.on(
        "data",
        later((data) => to.write(data)),
      );
      from.on(
        "close",
        later(() => to.end()),
      );
    }
  });
  return Object.assign(state, { server: await listen(relay) });
}

/** A copy of the test plugin, with its page saved as on Windows. */
export function plugin() {
  const folder = mkdtempSync(join(scratch, "plugin-"));
  cpSync(join(repository, "tests/web/plugin"), folder, { recursive: true });
  copyFileSync(join(repository, "tests/guests/wat/hostile.wat"), join(folder, "payload/hostile.wat"));
  for (const file of ["plugin.toml", "payload/ui/pushy.html", "payload/ui/first.html"]) {
    edit(join(folder, file), (text) => text.replaceAll("PORT", new URL(outside).port));
  }
  const page = readFileSync(join(folder, "payload/ui/plain.html"), "utf8");
  writeFileSync(join(folder, "payload/ui/页 #1.html"), `\ufeff${page.replaceAll("\n", "\r\n")}`);
  return folder;
}

/** Installs and serves a plugin, and a web application of another origin, with no CSS. Returns what opens that. */
export async function application(browser, folder = plugin(), id = "test.web") {
  const [token, viewer] = ["a-token-for-the-web-tests", "a-token-of-a-mere-viewer"];
  witcell("install", folder, "--grant", "all", "--build");
  writeFileSync(
    join(scratch, "tokens.toml"),
    `tokens = [{ token = "${viewer}", tenant = "default", role = "viewer" }]`,
  );
  const address = await listen(
    createServer((request, response) => {
      const given = JSON.parse(new URL(request.url, address).searchParams.get("options"));
      const options = { server, token, plugin: id, ...given };
      const policy = `frame-src ${URL.canParse(options.server) ? options.server : server}/frames/`;
      response.writeHead(200, { "content-type": "text/html; charset=utf-8", "content-security-policy": policy });
      response.end(`<!doctype html><div id="box" style="height: 300px"></div><script type="module">
        import { mount } from "${server}/host.js";
        Object.assign(window, { mount, events: [] });
        window.mounted = mount(box, { ...${JSON.stringify(options)}, onEvent: (event) => events.push(event) });
      </script>`);
    }),
  );
  const flags = ["--token", token, "--tokens", join(scratch, "tokens.toml"), "--allow-address", "127.0.0.1"];
  const serve = (...more) => start("serve", ...flags, ...more);
  const server = (await serve("--allow-origin", address)).line;
  /** `options` are those of `mount`, or only the workspace. */
  async function open(t, options = "plain", prepare = async () => {}) {
    if (typeof options === "string") options = { workspace: options };
    const page = await (await browser.newContext({ viewport: null })).newPage();
    t.after(() => page.context().close());
    await prepare(page);
    await page.goto(`${address}/?options=${encodeURIComponent(JSON.stringify(options))}`);
    const request = (...call) => page.evaluate((call) => mounted.request(...call), call);
    const nth = ([kind, n]) => {
      const event = window.events?.filter((it) => it.kind === kind)[n];
      return event?.error ? { ...event, error: { ...event.error, message: event.error.message } } : event;
    };
    const event = async (kind, n = 0) => (await page.waitForFunction(nth, [kind, n])).jsonValue();
    return { page, request, event, frame: options.workspace === "plain" ? await frameOf(page) : undefined };
  }
  return Object.assign(open, { address, server, serve, token, viewer });
}

/** The frame of the workspace `plain`, once it is ready. */
export async function frameOf(page) {
  await page.frameLocator("iframe").locator("button").waitFor();
  const [frame] = page.mainFrame().childFrames();
  await frame.waitForFunction(() => window.context);
  return frame;
}
