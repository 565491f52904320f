// JSON values by key. Needs `storage.kv`.

import * as host from "witcell:host/storage@1.0.0";
import { ask, decode, encode } from "./host.js";

/** @type {<T = unknown>(key: string) => T | undefined} */
export const get = (key) => decode(ask(() => host.get(key)));

/**
 * Returns once the value is durable.
 * @type {(key: string, value: unknown) => void}
 */
export const set = (key, value) => ask(() => host.set(key, encode(value)));

/** @type {(key: string) => void} */
const remove = (key) => ask(() => host.delete(key));

export { remove as delete };

/** @returns {Generator<string>} */
export function* keys(prefix = "") {
  const after = (/** @type {string | undefined} */ key) => ask(() => host.keys(prefix, key, 1000));
  for (let page = after(undefined); page.length; page = after(page.at(-1))) yield* page;
}

/**
 * The same keys, each with its value.
 * @returns {Generator<[string, unknown]>}
 */
export function* scan(prefix = "") {
  const after = (/** @type {string | undefined} */ key) => ask(() => host.scan(prefix, key, 1000));
  for (let page = after(undefined); page.length; page = after(page.at(-1)?.[0])) {
    for (const [key, value] of page) yield [key, decode(value)];
  }
}

/**
 * Makes all the writes at once if `expect` holds, and returns whether it did. `undefined` stands for no value.
 * @param {Record<string, unknown>} writes
 * @param {Record<string, unknown>} expect
 */
export function batch(writes, expect = {}) {
  /** @type {(values: object) => [string, host.Json | undefined][]} */
  const entries = (values) => Object.entries(values).map(([key, it]) => [key, it === undefined ? it : encode(it)]);
  return ask(() => host.batch(entries(expect), entries(writes)));
}

export const usage = () => ask(host.usage);
