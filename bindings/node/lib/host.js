// The host: it loads and installs plugins, keeps their data, and offers them functions. `index.d.ts` describes each method.

import { compiler } from "./addon.js";
import { Callback } from "./callbacks.js";
import { Operating, pathOf } from "./operating.js";
import { checked } from "./options.js";
import { Plugin } from "./plugin.js";
import { inbox, request, requestSync, run } from "./tasks.js";
import { simplify } from "./values.js";

/** @import * as api from "../index.d.ts" */
/** @import { Handle } from "./native.d.ts" */

const CONSENT = ["grants", "config", "secrets", "signal"];
const ACCEPTING = ["id", "version", "signer", "allowMissingImports", "allowBreaking"];
const SETTINGS = [
  ...["settings", "keys", "limits", "ceilings", "bounds", "quotas", "permissions", "allowAddresses", "mounts", "env"],
  ...["store", "blobs", "cache", "compiler", "dedicatedThreads", "record", "trustedSigners", "wasi03"],
];

/** @param {api.Source} source */
const sourceOf = (source) =>
  typeof source === "string" || source instanceof URL ? { path: pathOf(source) } : { bytes: source ?? false };

/** @implements {api.Host} */
export class Host extends Operating {
  #handle;
  #callbacks;

  /**
   * @param {Handle} handle
   * @param {Callback[]} callbacks
   */
  constructor(handle, callbacks) {
    if (!Array.isArray(callbacks)) throw new TypeError("write `await Host.open(home)`");
    super(handle);
    this.#handle = handle;
    this.#callbacks = callbacks;
  }

  /**
   * @param {string | URL | null} [home]
   * @param {api.HostOptions} [given]
   */
  static async open(home, given) {
    const { allowAddresses, dedicatedThreads, trustedSigners, wasi03, ...options } = checked(given, SETTINGS);
    const child = checked(options.compiler, ["program", "timeout", "memory"]);
    const settings = {
      ...options,
      home: pathOf(home),
      settings: pathOf(options.settings),
      cache: pathOf(options.cache),
      mounts: Object.fromEntries(Object.entries(options.mounts ?? {}).map(([path, folder]) => [path, pathOf(folder)])),
      allow_addresses: allowAddresses,
      trusted_signers: trustedSigners,
      wasi_0_3: wasi03,
      dedicated_threads: dedicatedThreads,
      compiler: { ...child, args: [], program: child.program ?? compiler },
    };
    return new Host((await run((how) => inbox.open(how, simplify, settings))).handle, []);
  }

  /** @type {api.Host["tenant"]} */
  tenant(id) {
    return new Host(requestSync(this.#handle, "tenant", { id }).handle, this.#callbacks);
  }

  /** @type {api.Host["forMember"]} */
  forMember(role) {
    return new Host(requestSync(this.#handle, "for_member", { role }).handle, this.#callbacks);
  }

  /**
   * @param {string} name
   * @param {(caller: api.Caller, parameters: any) => unknown} run
   * @param {{ permission?: string }} [options]
   */
  function(name, run, options) {
    if (name.startsWith("service:")) throw new TypeError("a service is defined with `host.service`");
    return this.#define(name, run, options, run);
  }

  /**
   * @param {string} id
   * @param {(caller: api.Caller, method: string, params: any) => unknown} run
   * @param {{ permission?: string }} [options]
   */
  service(id, run, options) {
    if (typeof id !== "string") throw new TypeError("a service's id is a string");
    return this.#define(`service:${id}`, run, options, (caller, [method, params]) => run(caller, method, params));
  }

  /**
   * @param {string} id
   * @param {unknown} given
   * @param {{ permission?: string } | undefined} options
   * @param {Callback["run"]} run
   */
  #define(id, given, options, run) {
    if (typeof given !== "function") throw new TypeError(`${id} needs a function`);
    const { permission } = checked(options, ["permission"]);
    const callback = new Callback(run);
    requestSync(this.#handle, "define", { id, permission, callback: callback.id });
    this.#callbacks.push(callback);
    return this;
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {api.Accepting} [given]
   * @param {readonly string[]} [names] The options that the method has.
   */
  #request(method, params, given, names = ["signal"]) {
    const { signal, allowMissingImports, allowBreaking, ...options } = checked(given, names);
    const all = { ...options, allow_missing_imports: allowMissingImports, allow_breaking: allowBreaking, ...params };
    return request(this.#handle, method, all, signal);
  }

  /** @type {api.Host["load"]} */
  async load(source, options) {
    return new Plugin(await this.#request("load", sourceOf(source), options, ["name", ...CONSENT]), this.#callbacks);
  }

  /** @type {api.Host["plugin"]} */
  async plugin(id, options) {
    return new Plugin(await this.#request("plugin", { id }, options), this.#callbacks);
  }

  /** @type {api.Host["check"]} */
  async check(source, options) {
    return (await this.#request("check", sourceOf(source), options, [...ACCEPTING, "signal"])).value;
  }

  /** @type {api.Host["asks"]} */
  async asks(source) {
    return (await this.#request("asks", sourceOf(source))).value;
  }

  /** @type {api.Host["askedLimits"]} */
  async askedLimits(source) {
    return (await this.#request("asked_limits", sourceOf(source))).value;
  }

  /** @type {api.Host["install"]} */
  async install(source, consent) {
    return (await this.#request("install", sourceOf(source), consent, [...CONSENT, ...ACCEPTING])).value;
  }

  /** @type {api.Host["upgrade"]} */
  async upgrade(source, consent) {
    return (await this.#request("upgrade", sourceOf(source), consent, [...CONSENT, ...ACCEPTING])).value;
  }

  /** @type {api.Host["rollback"]} */
  async rollback(id, options) {
    return (await this.#request("rollback", { id }, options, ["version", ...CONSENT])).value;
  }

  /** @type {api.Host["installation"]} */
  async installation(id) {
    return (await this.#request("installation", { id })).value;
  }

  /** @type {api.Host["installations"]} */
  async installations() {
    return (await this.#request("installations", {})).value;
  }

  /** @type {api.Host["grant"]} */
  async grant(id, consent) {
    return (await this.#request("grant", { id }, consent, CONSENT)).value;
  }

  /** @type {api.Host["revoke"]} */
  async revoke(id, grants) {
    if (!grants) throw new TypeError("`revoke` needs a list of grants");
    return (await this.#request("revoke", { id, grants })).value;
  }

  /** @type {api.Host["enable"]} */
  async enable(id) {
    return (await this.#request("enable", { id })).value;
  }

  /** @type {api.Host["disable"]} */
  async disable(id) {
    return (await this.#request("disable", { id })).value;
  }

  /** @type {api.Host["uninstall"]} */
  async uninstall(id) {
    await this.#request("uninstall", { id });
  }

  /** @type {api.Host["purge"]} */
  async purge(id) {
    await this.#request("purge", { id });
  }

  /** @type {api.Host["audit"]} */
  async audit(given) {
    const { pluginId, ...query } = checked(given, ["pluginId", "before", "limit"]);
    return (await this.#request("audit", { ...query, plugin_id: pluginId })).value;
  }

  async flush() {
    await this.#request("flush", {});
  }

  async close() {
    // It fails only if the host was closed before.
    await this.flush().catch(() => {});
    this.#handle.close();
  }
}
