// What the workspace API has besides its operations. No call throws: each returns an envelope.

import * as host from "witcell:host/workspace@1.0.0";
import { encode, parse } from "./host.js";

/** @typedef {"permission_denied" | "invalid_input" | "not_found" | "application_error"} Code */
/** @typedef {{ ok: false, error: { code: Code, message: string, details?: Record<string, unknown> } }} Failure */
/** @typedef {{ ok: true, result: any, operation: { id: string, risk: string } } | Failure} Envelope */
/** @typedef {{ id: string, domain: string, summary: string, risk: string, input_schema: object, available: boolean }} Operation */

/**
 * Calls an operation by its id.
 * @type {(id: string, args?: object) => Envelope}
 */
export const call = (id, args = {}) => parse(host.call(id, encode(args)));

export const gate = {
  call,
  /**
   * The granted operations with their schemas.
   * @type {() => { operations: Operation[], domains: { domain: string, count: number }[] }}
   */
  list: () => parse(host.list()),
  runId: () => host.runId(),
  /**
   * The operations that a runner may offer its model: none outside a run.
   * @type {() => Operation[]}
   */
  offered: () => parse(host.offered()),
};
