/** Builds `window.stabledgePlugin`. The server puts this before the scripts of every page of a plugin. */

import type { Context, FetchResponse, Invoked, InvokeOptions, StabledgePlugin, Target } from "../../stabledge";
import { parse } from "../json";
import { fromBase64, toBase64, toBlob } from "../wire";
import { publish } from "./actions";
import { capture, exportBlob, put } from "./blobs";
import { BRIDGE_TIMEOUT, followers, hook, on, request, tell } from "./connection";
import { watchDrags } from "./drags";
import { subscribe } from "./events";
import { catchLinks } from "./links";

/** How much longer than its `timeout_ms` the Bridge waits for a call. */
const GRACE = 5000;

let language: Pick<Context, "locale" | "messages"> = { locale: "", messages: {} };

async function ready(): Promise<Context> {
  const context = await request<Context>("bridge.ready");
  language = context;
  return context;
}

for (const name of ["host.context", "host.locale_changed"] as const) {
  hook(name, (change) => {
    language = change;
    void tell(name, change);
  });
}

function invokeCancelable<T>(target: Target, operation: string, input?: unknown, options?: InvokeOptions) {
  const request_id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  // Without one, the deadline is the manifest's, which only the host knows.
  const patience = typeof options?.timeout_ms === "number" ? options.timeout_ms + GRACE : null;
  const { onProgress, onLog, onItem, ...rest } = options ?? {};
  const invoke = (more: object) =>
    request<Invoked<T>>("worker.invoke", { ...rest, ...more, target, operation, input, request_id }, patience);
  const result = followers.follow(request_id, { onProgress, onLog, onItem }, request, invoke);
  result.catch(({ code }) => {
    if (code === "PLUGIN_WORKSPACE_BRIDGE_TIMEOUT") request("worker.cancel", { request_id }).catch(() => {});
  });
  return { request_id, result };
}

function invokeService<T>(service_id: string, method: string, params?: unknown): Promise<T> {
  const patience = service_id === "host.workspace" ? null : BRIDGE_TIMEOUT;
  return request("host.service.invoke", { service_id, method, params }, patience);
}

const fetch: StabledgePlugin["net"]["fetch"] = async (url, options = {}) => {
  const body = options.body == null ? undefined : await toBase64(toBlob(options.body));
  type Reply = Pick<FetchResponse, "status" | "url" | "headers"> & { body: string };
  const reply = await invokeService<Reply>("host.net_fetch", "fetch", { ...options, url, body });
  const bytes = fromBase64(reply.body);
  const text = () => new TextDecoder().decode(bytes);
  return { ...reply, ok: reply.status >= 200 && reply.status < 300, body: bytes, text, json: () => parse(text()) };
};

const sdk: StabledgePlugin = {
  ready,
  i18n: {
    get locale() {
      return language.locale;
    },
    t: (key, fallback) => (Object.hasOwn(language.messages, key) ? language.messages[key] : (fallback ?? key)),
    messages: () => ({ ...language.messages }),
    onChange: (listener) => on("host.locale_changed", listener),
  },
  context: { publish },
  agent: {
    trigger: (options) => request("agent.trigger", typeof options === "string" ? { message: options } : options),
  },
  events: { on: subscribe, emit: (name, payload) => request("events.emit", { name, payload }) },
  storage: {
    get: (key) => request("storage.get", { key }),
    set: (key, value) => request("storage.set", { key, value }),
    delete: (key) => request("storage.delete", { key }),
    getUsage: () => request("storage.usage"),
    blob: {
      put,
      delete: (blob_id) => request("storage.blob_delete", { blob_id }),
      list: () => request("storage.blob_list"),
      resolve: (blob_id) => request("storage.blob_resolve", { blob_id }),
    },
  },
  files: { exportBlob, openFile: (options) => request("files.open_file", options, null) },
  worker: {
    invoke: <T>(...call: Parameters<typeof invokeCancelable>) => invokeCancelable<T>(...call).result,
    invokeCancelable,
    status: (request_id) => request("worker.status", { request_id }),
    cancel: (request_id) => request("worker.cancel", { request_id }),
  },
  services: { invoke: invokeService },
  net: { fetch },
  ui: {
    setTitle: (title) => request("ui.set_title", { title }),
    setDirty: (dirty) => request("ui.set_dirty", { dirty }),
    requestPlacement: (placement) => request("ui.request_placement", { placement }),
    openExternal: (url) => request("ui.open_external", { url, user_activated: navigator.userActivation.isActive }),
    capture,
    close: () => request("ui.close"),
  },
};

const report = (message: string) => void request("ui.report_crash", { message }).catch(() => {});
addEventListener("error", ({ message, filename, lineno }) =>
  report(`${message} (${filename.split("/").pop()}:${lineno})`),
);
addEventListener("unhandledrejection", ({ reason }) => report(`Unhandled ${reason?.code ?? "rejection"}: ${reason}`));
addEventListener(
  "error",
  ({ target }) => {
    const address = target instanceof HTMLScriptElement ? target.src : target instanceof HTMLLinkElement && target.href;
    if (address) report(`Cannot load ${address.replace(/^.*?\/files\/payload\//, "payload/")}`);
  },
  true,
);
watchDrags();
// A refusal is reported like any other that the page has not caught.
catchLinks(sdk.ui.openExternal, exportBlob);

Object.defineProperty(window, "stabledgePlugin", { value: sdk, enumerable: true });
// Late, so that a page which only listens hears it too.
addEventListener("DOMContentLoaded", () => dispatchEvent(new Event("stabledge:ready")), { once: true });
