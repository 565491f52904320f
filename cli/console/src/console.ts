/** The console of `witcell dev`: its connection, its toolbar, and the workspace. */

import type { MountEvent, Mounted } from "../../../guest-sdk/web/host";
import { mountWith } from "../../../guest-sdk/web/src/host/mount";
import { parseVerbatim } from "../../../guest-sdk/web/src/json";
import { ended, pluginError } from "../../../guest-sdk/web/src/wire";
import type { Placement } from "../../../guest-sdk/web/stabledge";
import { agent } from "./agent";
import { addCall, clear, noteMissed } from "./calls";
import { byId, json, wireTabs } from "./dom";
import { addEvent, showWarnings } from "./events";
import type { Call, Inspection, Request, State } from "./model";
import { operations } from "./operations";
import { permissions } from "./permissions";
import { prefix, showStorage } from "./storage";
import { theme, wireTheme } from "./theme";

// The address is no place to keep it.
if (location.hash.startsWith("#token=")) sessionStorage.token = location.hash.slice("#token=".length);
history.replaceState(null, "", location.pathname);
window.onhashchange = () => location.reload();
const token: string = sessionStorage.token ?? "";

const stage = byId("stage");
const [workspace, placement] = [byId<HTMLSelectElement>("workspace"), byId<HTMLSelectElement>("placement")];
const locale = Object.assign(byId<HTMLInputElement>("locale"), { value: sessionStorage.locale ?? navigator.language });
/** The placement outlives a rebuild. */
let kept: Placement;
let state: State | undefined;
let mounted: Mounted | undefined;
let server: WebSocket;

const request: Request = (method, params, listeners) =>
  mounted?.request(method, params, listeners) ?? Promise.reject(pluginError(ended("closed", "there is no plugin")));
const showOperations = operations(request);
const showPermissions = permissions((wish) => server.send(JSON.stringify(wish)));
const agentView = agent(request);

function fill(select: HTMLSelectElement, values: string[], chosen: string): void {
  select.replaceChildren(...values.map((value) => new Option(value, value, false, value === chosen)));
  select.disabled = values.length < 2;
}

function showProblem(pill: string, title: string, text: string): void {
  Object.assign(byId("build"), { textContent: pill, className: `pill ${title ? "bad" : "good"}` });
  byId("problem").hidden = !title;
  byId("problem-title").textContent = title;
  byId("problem-text").textContent = text;
}

function place(chosen: Placement): void {
  stage.dataset.placement = placement.value = kept = chosen;
  void mounted?.setPlacement(chosen);
}

function hear(event: MountEvent): void {
  const { kind, ...rest } = event;
  // The next state brings a new session.
  if (kind === "closed" && (event.error?.details as { reason?: string } | undefined)?.reason === "reloaded") return;
  if (kind === "opened") {
    const { context, workspace } = event;
    fill(placement, workspace?.allowed_placements ?? [], context.placement);
    stage.dataset.placement = context.placement;
    if (context.placement !== kept && workspace?.allowed_placements.includes(kept)) place(kept);
    stage.dataset.note = workspace
      ? "This workspace has no page. Its worker answers the Agent."
      : "This plugin has no workspace.";
    if (workspace?.has_page) delete stage.dataset.note;
    [byId("title").textContent, byId("dirty").hidden] = [context.title, true];
    const lacking =
      state?.plugin?.asks.filter(({ grant, required }) => required && !state?.grants.includes(grant)) ?? [];
    const note = lacking.length ? `Not granted: ${lacking.map(({ grant }) => grant).join(", ")}` : "";
    Object.assign(byId("session"), {
      textContent: note || `session ${context.instance_id.slice(0, 8)}`,
      className: note ? "warn" : "faint",
    });
    agentView.opened(workspace?.capture_providers ?? []);
    void inspect();
    return;
  }
  if (kind === "title") void showTitle();
  if (kind === "dirty") byId("dirty").hidden = !event.dirty;
  if (kind === "placement") stage.dataset.placement = placement.value = kept = event.placement;
  if (kind === "trigger") agentView.triggered(event);
  if (kind === "closed") {
    const why = event.error?.message ?? "the plugin has closed the session";
    Object.assign(byId("session"), { textContent: why, className: "warn" });
    if (!event.error) stage.dataset.note = "The page has closed itself. Reload opens it again.";
    agentView.closed();
    addEvent(kind, why, Boolean(event.error));
    return;
  }
  const problem = kind === "crash" ? event.message : kind === "drop_refused" ? event.error.message : "";
  if (problem) Object.assign(byId("session"), { textContent: problem, className: "bad" });
  // The list of calls has these.
  if (kind !== "handled")
    addEvent(kind, problem || (kind === "trigger" ? event.message : json(rest)), Boolean(problem));
}

async function showTitle(): Promise<void> {
  const context = await request<{ title: string }>("bridge.ready").catch(() => undefined);
  if (context) byId("title").textContent = context.title;
}

function open(): void {
  mounted?.unmount();
  const plugin = state?.plugin?.id;
  const options = {
    server: location.origin,
    token,
    theme: theme(),
    locale: locale.value,
    workspace: workspace.value,
    onEvent: hear,
  };
  mounted = plugin ? mountWith(stage, { ...options, plugin }, parseVerbatim) : undefined;
  if (!plugin) stage.dataset.note = "The plugin appears here once it builds.";
}

function update(next: State): void {
  const { plugin, building, error } = next;
  const isNew = next.generation !== state?.generation;
  state = next;
  const failed = plugin ? "The build failed. The last good one keeps running." : "The build failed.";
  showProblem(building ? "Building…" : error ? "Build failed" : "Up to date", error ? failed : "", error ?? "");
  showPermissions(next);
  showWarnings(next.warnings);
  if (!isNew) return;
  document.title = `${plugin?.name ?? "No plugin"} · Witcell`;
  byId("name").textContent = plugin?.name ?? "";
  byId("identity").textContent = plugin ? `${plugin.id} ${plugin.version}` : "";
  byId("locales").replaceChildren(...(plugin?.locales ?? []).map((tag) => new Option(tag)));
  fill(workspace, plugin?.workspaces ?? [], workspace.value);
  showOperations(plugin);
  open();
}

function connect(): void {
  server = new WebSocket(`${location.origin.replace("http", "ws")}/console/events`, [
    "witcell",
    `witcell.token.${token}`,
  ]);
  server.onmessage = ({ data }) => {
    const message: { state?: State; call?: Call; missed?: number } = JSON.parse(data);
    if (message.state) update(message.state);
    if (message.call) addCall(message.call);
    if (message.missed) noteMissed(message.missed);
  };
  server.onclose = () => {
    showProblem("Offline", "There is no connection.", "Run `witcell dev`, and open the whole address that it prints.");
    state = undefined;
    setTimeout(connect, 2000);
  };
}

async function inspect(): Promise<void> {
  // Nothing can be read between two sessions.
  const found = await request<Inspection>("control.inspect", { prefix: prefix.value }).catch(() => undefined);
  if (!found) return;
  agentView.show(found);
  showStorage(found);
}

async function poll(): Promise<void> {
  if (!document.hidden && !(byId("agent").hidden && byId("storage").hidden)) await inspect().catch(reportError);
  setTimeout(poll, 400);
}

locale.onchange = () => {
  sessionStorage.locale = locale.value;
  void mounted?.setLocale(locale.value).then(showTitle);
};
placement.onchange = () => place(placement.value as Placement);
workspace.onchange = open;
byId("reload").onclick = () => mounted?.reload();
byId("clear").onclick = clear;
// A file that misses the workspace would replace the console.
document.ondragover = document.ondrop = (event) => event.preventDefault();
wireTabs();
wireTheme((next) => mounted?.setTheme(next));
clear();
connect();
void poll();
