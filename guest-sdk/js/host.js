// JSON and errors on their way to and from the host.

/** @typedef {import("witcell:host/types@1.0.0").Json} Json */

/** Why the host refused or failed a request. Branch on `code`, never on `message`. */
export class HostError extends Error {
  /** @param {import("witcell:host/types@1.0.0").Error} error */
  constructor({ code, message, retryable, details }) {
    super(`${code}: ${message}`);
    this.name = "HostError";
    this.code = code;
    this.retryable = retryable;
    this.details = decode(details);
  }
}

/**
 * @template T
 * @param {() => T} request
 * @returns {T}
 */
export function ask(request) {
  try {
    return request();
  } catch (cause) {
    const { payload } = /** @type {{ payload?: import("witcell:host/types@1.0.0").Error }} */ (cause);
    throw payload ? new HostError(payload) : cause;
  }
}

/** @type {(value: unknown) => Json} */
export const encode = (value) => ({ jsonText: JSON.stringify(value ?? null) });

/** @type {<T = unknown>(value: Json | undefined) => T | undefined} */
export const decode = (value) => value && JSON.parse(value.jsonText);
