// A host's methods for its operator. `index.d.ts` describes each.

import { fileURLToPath } from "node:url";
import { checked } from "./options.js";
import { request } from "./tasks.js";

/** @import * as api from "../index.d.ts" */
/** @import { Handle } from "./native.d.ts" */

/** @param {string | URL | null | undefined} place */
export const pathOf = (place) => (place instanceof URL ? fileURLToPath(place) : place);

export class Operating {
  #handle;

  /** @param {Handle} handle */
  constructor(handle) {
    this.#handle = handle;
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  async #request(method, params, signal) {
    return (await request(this.#handle, `operator.${method}`, params, signal)).value;
  }

  /** @type {api.Host["reload"]} */
  async reload(settings) {
    await this.#request("reload", { path: pathOf(settings) });
  }

  /** @type {api.Host["setKeys"]} */
  async setKeys(keys) {
    await this.#request("set_keys", { keys });
  }

  /** @type {api.Host["accounts"]} */
  async accounts() {
    return this.#request("accounts", {});
  }

  /** @type {api.Host["setPlan"]} */
  async setPlan(plan) {
    return this.#request("set_plan", { plan });
  }

  /** @type {api.Host["setTenantEnabled"]} */
  async setTenantEnabled(enabled) {
    return this.#request("set_tenant_enabled", { enabled });
  }

  /** @type {api.Host["createToken"]} */
  async createToken(role, given) {
    const { anyTenant, ...options } = checked(given, ["name", "lifetime", "anyTenant"]);
    return this.#request("create_token", { ...options, role, any_tenant: anyTenant });
  }

  /** @type {api.Host["tokens"]} */
  async tokens() {
    return this.#request("tokens", {});
  }

  /** @type {api.Host["findToken"]} */
  async findToken(secret) {
    return this.#request("find_token", { id: secret });
  }

  /** @type {api.Host["revokeToken"]} */
  async revokeToken(id) {
    await this.#request("revoke_token", { id });
  }

  /** @type {api.Host["usage"]} */
  async usage(given) {
    const { since, allTenants } = checked(given, ["since", "allTenants"]);
    return this.#request("usage", { since, all_tenants: allTenants });
  }

  /** @type {api.Host["budget"]} */
  async budget() {
    return this.#request("budget", {});
  }

  /** @type {api.Host["calls"]} */
  async calls(given) {
    const names = ["pluginId", "requestId", "failed", "since", "before", "limit"];
    const { pluginId, requestId, ...query } = checked(given, names);
    return this.#request("calls", { ...query, plugin_id: pluginId, request_id: requestId });
  }

  /** @type {api.Host["recording"]} */
  async recording(requestId) {
    return (await request(this.#handle, "operator.recording", { id: requestId })).bytes;
  }

  /** @type {api.Host["runSchedules"]} */
  async runSchedules(given) {
    await this.#request("run_schedules", {}, checked(given, ["signal"]).signal);
  }
}
