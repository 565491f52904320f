/** The Agent's actions, and which publish answers one. */

import type { Snapshot } from "../../stabledge";
import { BRIDGE_TIMEOUT, hook, request, tell } from "./connection";

/** How long the host waits for an answer. */
const WINDOW = 8000;

interface Action {
  id: string;
  event: string;
  expires: number;
  running: boolean;
}

let current: Action | undefined;
let previous: Promise<unknown> = Promise.resolve();

// One handler at a time, or a late publish could not be told from the next action's answer.
hook("agent.custom", (custom) => {
  const action = { id: custom.action_id, event: custom.event, expires: performance.now() + WINDOW, running: true };
  previous = previous.then(async () => {
    // The Agent has been told that it did not happen.
    if (performance.now() > action.expires) return;
    current = action;
    await Promise.race([tell("agent.custom", custom), new Promise((stuck) => setTimeout(stuck, BRIDGE_TIMEOUT))]);
    action.running = false;
  });
});

export function publish(snapshot: Snapshot): Promise<{ version: number }> {
  // A handler that returns no promise publishes after it has ended, and then only `last_action` can tell.
  const event = snapshot?.last_action?.event ?? current?.event;
  const answers = current && (current.running || event === current.event) ? current.id : "";
  return request("context.publish", { snapshot, action_id: answers });
}
