/** A tenant's usage as bars, one for each day in UTC. */

import { compact, duration, h } from "../dom";
import type { Budget, Usage } from "./api";

const DAY = 86_400_000;
/** It covers any month of a budget. */
export const DAYS = 31;

interface Plot {
  title: string;
  figure: string;
  note: string;
  tone: "accent" | "bad";
  bars: { day: string; value: number }[];
  format: (value: number) => string;
  limit?: number;
}

function svg(name: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.append(...children);
  return element;
}

function draw({ title, figure, note, tone, bars, format, limit }: Plot): HTMLElement {
  const top = Math.max(limit ?? 0, ...bars.map((bar) => bar.value));
  const height = (value: number) => (value > 0 ? Math.max(1.5, (100 * value) / top) : 0);
  const marks = bars.map(({ day, value }, at) =>
    svg(
      "g",
      {},
      svg("title", {}, `${day}: ${format(value)}`),
      svg("rect", { x: at + 0.1, width: 0.8, y: 100 - height(value), height: height(value) }),
      svg("rect", { class: "target", x: at, width: 1, y: 0, height: 100 }),
    ),
  );
  if (limit) marks.push(svg("line", { x1: 0, x2: bars.length, y1: 100 - height(limit), y2: 100 - height(limit) }));
  const label = `${title} by day, up to ${format(top)}`;
  const attributes = {
    class: tone,
    viewBox: `0 0 ${bars.length} 100`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": label,
  };
  return h(
    "figure.card.plot",
    h("figcaption", h("h3", title), h("div.figure", figure), h("div.faint", note)),
    h("div.row.faint", format(top)),
    svg("svg", attributes, ...marks),
    h("div.row.faint", h("span", bars[0].day), h("span", bars[bars.length - 1].day)),
  );
}

/** So many days, the last of which has the time `end` in it. */
function days(count: number, end: number): string[] {
  return Array.from({ length: count }, (_, at) => new Date(end - (count - 1 - at) * DAY).toISOString().slice(0, 10));
}

export function plots(usage: Usage[], budget: Budget | null): HTMLElement[] {
  const sum = (read: (row: Usage) => number, isWanted: (day: string) => boolean = () => true) =>
    usage.reduce((total, row) => total + (isWanted(row.day) ? read(row) : 0), 0);
  const on = (day: string, read: (row: Usage) => number) => sum(read, (other) => other === day);
  const recent = days(DAYS, Date.now());
  const daily = (read: (row: Usage) => number) => recent.map((day) => ({ day, value: on(day, read) }));
  const [calls, failed] = [sum((row) => row.calls), sum((row) => row.failed)];
  const mean = (time: number, count: number) => count && Math.round(time / count);
  const fuel = (row: Usage) => row.fuel + row.start_fuel;

  const spending: Plot = {
    title: "Fuel",
    figure: compact(sum(fuel)),
    note: "with no budget",
    tone: "accent",
    bars: daily(fuel),
    format: compact,
  };
  if (budget) {
    spending.figure = `${compact(budget.spent)} of ${compact(budget.fuel)}`;
    spending.note = `this ${budget.per}; renews ${budget.renews.slice(0, 10)}`;
    spending.limit = budget.fuel;
    if (budget.spent >= budget.fuel) spending.tone = "bad";
  }
  if (budget?.per === "month") {
    const last = Date.parse(budget.renews) - DAY;
    const month = days(new Date(last).getUTCDate(), last);
    const soFar = (day: string) => sum(fuel, (other) => other >= month[0] && other <= day);
    spending.bars = month.map((day) => ({ day, value: day > recent[DAYS - 1] ? 0 : soFar(day) }));
  }
  const all: Plot[] = [
    {
      title: "Calls",
      figure: compact(calls),
      note: `in ${DAYS} days`,
      tone: "accent",
      bars: daily((row) => row.calls),
      format: compact,
    },
    {
      title: "Failures",
      figure: compact(failed),
      note: `${(calls && (100 * failed) / calls).toFixed(1)}% of the calls`,
      tone: "bad",
      bars: daily((row) => row.failed),
      format: compact,
    },
    {
      title: "Latency",
      figure: duration(
        mean(
          sum((row) => row.wall_us),
          calls,
        ),
      ),
      note: "the mean of a call",
      tone: "accent",
      bars: recent.map((day) => ({
        day,
        value: mean(
          on(day, (row) => row.wall_us),
          on(day, (row) => row.calls),
        ),
      })),
      format: duration,
    },
    spending,
  ];
  return all.map(draw);
}
