/** An installation and a logged call, each as an item of its list. */

import { compact, duration, h, json } from "../dom";
import type { Installation, LoggedCall } from "./api";

export function installation({
  id,
  name,
  version,
  enabled,
  grants,
  not_granted,
  kept_versions,
}: Installation): HTMLElement {
  const line = (label: string, items: string[], tone: string) =>
    items.length > 0 && h("div.line", h("span.faint", label), ...items.map((item) => h(`span.pill.${tone}`, item)));
  return h(
    "div.item",
    h(
      "div.line",
      h("strong", name),
      name !== id && h("span.mono.faint", id),
      h("span.mono", version),
      enabled ? h("span.pill.good", "enabled") : h("span.pill.warn", "disabled"),
    ),
    line("Granted", grants, "accent"),
    line("Not granted", not_granted, "faint"),
    line("Kept versions", kept_versions ?? [], "faint"),
  );
}

export function call({
  time,
  request_id,
  plugin_id,
  version,
  operation,
  error,
  receipt,
  has_recording,
}: LoggedCall): HTMLElement {
  const summary = h(
    "summary.line",
    h("span.mono.faint", `${time.slice(0, 19).replace("T", " ")} UTC`),
    h("strong", operation),
    h("span", `${plugin_id} ${version}`),
    error ? h("span.pill.bad", error.code.replace(/^PLUGIN_(WORKER_)?/, "")) : h("span.pill.good", "ok"),
    h("span.mono.faint", request_id),
  );
  const { logs, ...cost } = receipt;
  const item = h("details.item", summary);
  const fill = () =>
    item.append(
      h(
        "div",
        error && h("p.bad", error.message),
        h(
          "p.faint",
          `${compact(cost.fuel)} fuel in ${duration(cost.wall_us)}`,
          has_recording && ". It was recorded, for `witcell replay`",
        ),
        ...part("Details", error?.details === undefined ? "" : json(error.details)),
        ...part("Logs", logs.map(({ level, message }) => `[${level}] ${message}`).join("\n")),
        ...part("Receipt", json(cost)),
      ),
    );
  item.addEventListener("toggle", fill, { once: true });
  return item;
}

const part = (heading: string, text: string) => (text ? [h("h3", heading), h("pre", text)] : []);
