// How far the running call has come.

import { report } from "witcell:host/progress@1.0.0";

/**
 * `done` and `total` are in any one unit. The caller hears of at most 20 reports in a second, and always of the last.
 * @param {number | bigint} done
 * @param {number | bigint} [total]
 */
export function progress(done, total, message = "") {
  report(BigInt(done), total === undefined ? undefined : BigInt(total), message);
}
