// Needs `witcell` and `chromium` on the PATH. CHROMIUM names another browser.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "witcell-web-"));
const env = { ...process.env, WITCELL_HOME: join(scratch, "home") };
const children = [];

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
export const browser = await chromium.launch({ executablePath });
after(async () => {
  await browser.close();
  await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
  rmSync(scratch, { recursive: true });
});

async function listen(answer) {
  const server = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Stands for the network. */
export const reached = [];
export const outside = await listen((request, response) => {
  reached.push(request.url);
  response.writeHead(200, { "access-control-allow-origin": "*" }).end('{"from": "outside"}');
});

export function edit(path, change) {
  writeFileSync(path, change(readFileSync(path, "utf8")));
}

/** A copy of the test plugin, with its page saved as on Windows. */
export function plugin() {
  const folder = mkdtempSync(join(scratch, "plugin-"));
  cpSync(join(repository, "tests/web/plugin"), folder, { recursive: true });
  copyFileSync(join(repository, "tests/guests/wat/hostile.wat"), join(folder, "payload/hostile.wat"));
  for (const file of ["plugin.toml", "payload/ui/pushy.html"]) {
    edit(join(folder, file), (text) => text.replace("PORT", new URL(outside).port));
  }
  const page = readFileSync(join(folder, "payload/ui/plain.html"), "utf8");
  writeFileSync(join(folder, "payload/ui/页 #1.html"), `\ufeff${page.replaceAll("\n", "\r\n")}`);
  return folder;
}

/** Returns the address that the command prints. */
export async function start(...args) {
  const child = spawn("witcell", [...args, "--port", "0"], { env, stdio: ["ignore", "pipe", "inherit"] });
  children.push(child);
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error(`witcell ${args[0]} has ended`);
}

/** Installs and serves the test plugin, and a web application of another origin. Returns what opens that. */
export async function application() {
  const token = "a-token-for-the-web-tests";
  execFileSync("witcell", ["install", plugin(), "--grant", "all"], { env, stdio: "pipe" });
  const address = await listen((request, response) => {
    const options = { server, token, plugin: "test.web", workspace: request.url.slice(1) };
    response.writeHead(200, { "content-type": "text/html", "content-security-policy": `frame-src ${server}/frames/` });
    response.end(`<!doctype html><div id="box" style="height: 300px"></div><script type="module">
      import { mount } from "${server}/host.js";
      window.events = [];
      window.mounted = mount(box, { ...${JSON.stringify(options)}, onEvent: (event) => events.push(event) });
    </script>`);
  });
  const server = await start("serve", "--token", token, "--allow-origin", address, "--allow-address", "127.0.0.1");
  async function open(t, workspace = "plain", prepare = async () => {}) {
    const page = await (await browser.newContext()).newPage();
    t.after(() => page.context().close());
    await prepare(page);
    await page.goto(`${address}/${workspace}`);
    const request = (...call) => page.evaluate((call) => mounted.request(...call), call);
    const event = async (kind) =>
      (await page.waitForFunction((kind) => events.find((it) => it.kind === kind), kind)).jsonValue();
    return { page, request, event, frame: workspace === "plain" ? await frameOf(page) : undefined };
  }
  return Object.assign(open, { server, token });
}

/** The frame of the workspace `plain`, once it is ready. */
export async function frameOf(page) {
  await page.frameLocator("iframe").locator("button").waitFor();
  const [frame] = page.mainFrame().childFrames();
  await frame.waitForFunction(() => window.context);
  return frame;
}
