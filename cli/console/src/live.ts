/** What a running call has to show: a progress bar, its logs, and the latest items of its stream. */

import { stringify } from "../../../guest-sdk/web/src/json";
import type { Listeners } from "../../../guest-sdk/web/stabledge";
import { h } from "./dom";

const MAX_LINES = 200;
const MAX_LINE = 1000;

function append(list: HTMLElement, line: string): void {
  list.append(`${line.length > MAX_LINE ? `${line.slice(0, MAX_LINE)}…` : line}\n`);
  if (list.childNodes.length > MAX_LINES) list.firstChild?.remove();
}

/** `end` takes away what only a running call has. */
export function live(): { view: HTMLElement; listeners: Listeners; end(): void } {
  const [bar, words, count] = [h("progress"), h("span.faint"), h("p.faint")];
  const [progress, logs, items] = [h("div.row"), h("pre.logs"), h("pre.items")];
  let seen = 0;
  const listeners: Listeners = {
    onProgress({ done, total, message }) {
      if (total === null) bar.removeAttribute("value");
      else Object.assign(bar, { max: Number(total) || 1, value: Number(done) });
      words.textContent = `${done}${total === null ? "" : ` of ${total}`} ${message}`;
      progress.replaceChildren(Object.assign(bar, { ariaLabel: "Progress" }), words);
    },
    onLog: ({ level, message }) => append(logs, `[${level}] ${message.trimEnd()}`),
    onItem(item) {
      append(items, stringify(item));
      count.textContent = ++seen > MAX_LINES ? `The last ${MAX_LINES} of ${seen} items` : "";
    },
  };
  const end = () => {
    progress.remove();
    logs.remove();
  };
  return { view: h("div", progress, logs, count, items), listeners, end };
}
