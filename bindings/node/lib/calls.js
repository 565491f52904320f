// Calling a plugin or a session.

import { Caller } from "./callbacks.js";
import { checked } from "./options.js";
import { inbox, request, requestSync, run, runSync } from "./tasks.js";
import { simplify } from "./values.js";

/** @import { CallOptions, Listeners, Outcome } from "../index.d.ts" */
/** @import { Handle, How } from "./native.d.ts" */

const OPTIONS = ["fuel", "timeout", "memory", "worker", "policy", "signal", "within"];

export class Target {
  #handle;

  /** @param {Handle} handle */
  constructor(handle) {
    this.#handle = handle;
  }

  /**
   * @param {string} operation
   * @param {unknown} [input]
   * @param {CallOptions & Listeners} [options]
   * @returns {Promise<any>}
   */
  call(operation, input, options) {
    if (typeof options === "object" && options && ("onProgress" in options || "onLog" in options)) {
      const heard = this.#follow(false, operation, input, options);
      return heard.next().then(({ value }) => value);
    }
    return run((how) => start(how, this.#handle, operation, input, options), options?.signal);
  }

  /**
   * @param {string} operation
   * @param {unknown} [input]
   * @param {CallOptions & Listeners} [options]
   */
  stream(operation, input, options = {}) {
    const items = this.#follow(true, operation, input, options);
    const stream = {
      /** @type {Outcome<unknown> | undefined} */
      outcome: undefined,
      async *[Symbol.asyncIterator]() {
        stream.outcome = yield* items;
      },
    };
    return stream;
  }

  /**
   * @param {string} operation
   * @param {unknown} [input]
   * @param {CallOptions} [options]
   */
  callSync(operation, input, options) {
    return runSync((how) => start(how, this.#handle, operation, input, options), options?.signal);
  }

  close() {
    this.#handle.close();
  }

  /**
   * @param {boolean} hasItems
   * @param {string} operation
   * @param {unknown} input
   * @param {CallOptions & Listeners} options
   * @returns {AsyncGenerator<any, Outcome<unknown>>}
   */
  async *#follow(hasItems, operation, input, { onProgress, onLog, ...options }) {
    const names = [hasItems && "items", onProgress && "progress", onLog && "logs"].filter(Boolean);
    const { handle } = requestSync(this.#handle, "follow", { names });
    const leaving = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, leaving.signal]) : leaving.signal;
    const outcome = run((how) => start(how, handle, operation, input, options), signal);
    try {
      // One that is refused at once has no updates to end the loop with. A later failure comes after them.
      await Promise.race([outcome, undefined]);
      for (;;) {
        const update = await request(handle, "next", {}, signal);
        if ("output" in update) yield update.output;
        else if (update.value === null) return await outcome;
        else if (update.value.progress) onProgress?.(update.value.progress);
        else onLog?.(update.value.log);
      }
    } finally {
      leaving.abort();
      handle.close();
    }
  }
}

/**
 * @param {How} how
 * @param {Handle} handle
 * @param {string} operation
 * @param {unknown} input
 * @param {CallOptions | undefined} options
 */
function start(how, handle, operation, input, options) {
  if (typeof operation !== "string") throw new TypeError("an operation's name is a string");
  const rest =
    options === undefined ? undefined : { ...checked(options, OPTIONS), signal: undefined, within: undefined };
  return inbox.call(how, simplify, handle, operation, input, rest, Caller.question(options?.within));
}
