/** The live list of calls, and their plots. */

import { parseVerbatim } from "../../../guest-sdk/web/src/json";
import { size } from "../../../guest-sdk/web/src/wire";
import { byId, clock, compact, duration, h, json, prepend } from "./dom";
import { addEvent } from "./events";
import type { Call } from "./model";

const PLOTTED = 40;
const SVG = "http://www.w3.org/2000/svg";

let calls: Call[] = [];

function label({ operation }: Call): string {
  return operation === "witcell:host/handler#on-event" ? "(event handler)" : operation;
}

function failure({ message, details }: NonNullable<Call["error"]>): string {
  return details ? `${message}\n${json(parseVerbatim(details))}` : message;
}

function row(call: Call): HTMLElement {
  const { error, receipt } = call;
  const state = error ? h("span.pill.bad", error.code.replace(/^PLUGIN_(WORKER_)?/, "")) : h("span.pill.good", "OK");
  const logged = receipt.logs.length > 0 && h("span.faint", ` · ${receipt.logs.length} logged`);
  const hostCalls = Object.entries(receipt.host_calls).map(([name, count]) => `${name} × ${count}`);
  const facts = [
    `worker ${call.worker}`,
    `${receipt.fuel.toLocaleString("en")} fuel`,
    `${size(receipt.peak_memory)} of memory`,
    `${duration(receipt.queue_us)} queued`,
    receipt.cold ? `cold start (${compact(receipt.start_fuel)} fuel)` : "warm",
    ...hostCalls,
  ];
  const logs = receipt.logs.map(({ level, message }) => `[${level}] ${message}`);
  return h(
    "details.call",
    h(
      "summary",
      clock(),
      h("span.mono.cut", label(call), logged),
      state,
      h("span.number", `${compact(receipt.fuel)} fuel`),
      h("span.number", duration(receipt.wall_us)),
    ),
    h("p.faint", facts.join(" · ")),
    error && h("pre.bad", `${error.code}: ${failure(error)}`),
    h("pre", logs.join("\n"), receipt.logs_cut && "\n(the rest was cut)"),
  );
}

function plot(title: string, measure: (call: Call) => number, format: (value: number) => string): HTMLElement {
  const most = Math.max(0, ...calls.map(measure));
  const svg = document.createElementNS(SVG, "svg");
  const attributes = { viewBox: `0 0 ${PLOTTED} 100`, preserveAspectRatio: "none", role: "img", "aria-label": title };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
  for (const [x, call] of calls.entries()) {
    const height = Math.max(2, (100 * measure(call)) / (most || 1));
    const bar = svg.appendChild(document.createElementNS(SVG, "rect"));
    const shape = { x, y: 100 - height, width: 0.75, height, class: call.error ? "bad" : "" };
    for (const [name, value] of Object.entries(shape)) bar.setAttribute(name, String(value));
    bar.appendChild(document.createElementNS(SVG, "title")).textContent = `${label(call)}: ${format(measure(call))}`;
  }
  return h("div.plot", h("div.row", title, h("span.spacer"), h("span.faint", `highest ${format(most)}`)), svg);
}

function draw(): void {
  byId("plots").replaceChildren(
    plot("Fuel", ({ receipt }) => receipt.fuel, compact),
    plot("Latency", ({ receipt }) => receipt.wall_us, duration),
  );
}

export function addCall(call: Call): void {
  calls = [...calls.slice(1 - PLOTTED), call];
  prepend(byId("call-list"), row(call));
  if (call.error?.code === "PLUGIN_WORKER_CRASHED") addEvent("crash", `${label(call)}: ${failure(call.error)}`, true);
  draw();
}

/** Says that calls came faster than they could be shown. */
export function noteMissed(count: number): void {
  prepend(byId("call-list"), h("div.event.faint", `${count} calls are not shown`));
}

export function clear(): void {
  calls = [];
  byId("call-list").replaceChildren();
  byId("event-list").replaceChildren();
  draw();
}
