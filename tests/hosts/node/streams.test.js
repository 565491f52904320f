// Streams, progress and live logs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { failure, open, plugin } from "./support.js";

const ROWS = [
  { n: 0, text: "" },
  { n: 1, text: "茶" },
];
const TWO = { count: 2, pause_ms: 0 };
const STALLED = { count: 2, pause_ms: 600_000 };
const flow = await (await open()).load(plugin("flow"));

async function collect(stream, items = []) {
  for await (const item of stream) items.push(item);
  return items;
}

test("items keep their types, and the receipt comes last", async () => {
  const [progress, logs] = [[], []];
  const rows = flow.stream("rows", TWO, { onProgress: (it) => progress.push(it), onLog: (it) => logs.push(it) });
  assert.deepEqual([await collect(rows), rows.outcome.output], [ROWS, []]);
  assert.equal(rows.outcome.receipt.host_calls["progress.report"], 2);
  assert.deepEqual(progress.at(-1), { done: 2, total: 2, message: "rows" });
  assert.deepEqual(logs[1], { level: "info", message: "row 1" });
  assert.equal(Buffer.concat(await collect(flow.stream("bytes", { kib: 1000 }))).length, 1_024_000);
  await failure("PLUGIN_WORKER_INPUT_INVALID", () => collect(flow.stream("rows", {})));
  await assert.rejects(collect(flow.stream("rows", TWO, { fule: 1 })), /fule/);
});

test("a failure is thrown after the items before it", async () => {
  const items = [];
  await failure("PLUGIN_WORKER_REQUEST_FAILED", () => collect(flow.stream("ending", { how: "no" }), items));
  assert.deepEqual(items, [1n, 2n ** 64n - 1n]);
});

test("leaving the loop cancels the call, and so does a signal", async () => {
  for await (const row of flow.stream("rows", STALLED)) {
    assert.deepEqual(row, ROWS[0]);
    break;
  }
  assert.equal((await flow.call("count")).output, 1);
  const stop = new AbortController();
  const stopped = flow.call("rows", STALLED, { signal: stop.signal, onProgress: () => stop.abort() });
  await assert.rejects(stopped, { name: "AbortError" });
  assert.equal((await flow.call("count")).output, 1);
  assert.deepEqual((await flow.call("rows", TWO, { onLog() {} })).output, ROWS);
});
