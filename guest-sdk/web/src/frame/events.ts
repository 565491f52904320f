/** `events.on`, and the events that need more than passing on. */

import type { HostEvents, StabledgePlugin } from "../../stabledge";
import { hasListener, hook, on, request, tell } from "./connection";

/** Drops wait for the page's first listener, since their files are stored by then. */
const drops: HostEvents["host.files_dropped"][] = [];

function tellDrops(): void {
  if (hasListener("host.files_dropped")) for (const drop of drops.splice(0)) void tell("host.files_dropped", drop);
}

hook("host.files_dropped", (drop) => {
  drops.push(drop);
  tellDrops();
});

// A failure only leaves the Agent to wait out its time.
const noteRefreshed = (params: object) => request("context.refreshed", params).catch(() => {});

hook("host.snapshot_requested", (asked) => tell("host.snapshot_requested", asked).then(() => noteRefreshed(asked)));

export const subscribe: StabledgePlugin["events"]["on"] = (name, listener) => {
  if (name === "host.snapshot_requested" && !hasListener(name)) void noteRefreshed({});
  queueMicrotask(tellDrops);
  return on(name, listener);
};
