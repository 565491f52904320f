// The host's Agent, and the events through which it asks.

import * as host from "witcell:host/agent@1.0.0";
import { ask, encode, parse } from "./host.js";

/** The action whose handler is running. Empty tells the host that none is. */
let action = "";

/**
 * Export the result as `handler`, in a world that includes `witcell:host/event-handler`.
 * @param {(name: string, payload: unknown) => unknown} handle should ignore names that it does not know
 */
export function eventHandler(handle) {
  return {
    /** @type {(name: string, payload: host.Json) => Promise<void>} */
    onEvent: async (name, json) => {
      const payload = parse(json);
      action = name === "agent.custom" ? payload.action_id : "";
      try {
        await handle(name, payload);
      } finally {
        action = "";
      }
    },
  };
}

export const isOwner = () => host.isOwner();

/** The version of the session's snapshot, or 0. */
export const version = () => Number(host.version() ?? 0);

/**
 * Replaces the snapshot. While an action is handled, it answers that.
 * @param {{ version: number, [other: string]: unknown }} snapshot
 */
export const publish = (snapshot) => Number(ask(() => host.publish(encode(snapshot), action)));

/** @type {(message: string, captureProviderId?: string, picture?: host.Picture) => void} */
export const trigger = (message, providerId, picture) => ask(() => host.trigger(message, providerId, picture));

/**
 * `captureId` is that of the `host.capture_requested` event that it answers.
 * @type {(providerId: string, picture: host.Picture, captureId?: string) => host.Blob}
 */
export const capture = (providerId, val, captureId) =>
  ask(() => host.capture(providerId, captureId, { tag: "ok", val }));
