/** The page's end of its port: requests with their time-outs, and events. */

import type { HostEvents, Unsubscribe } from "../../stabledge";
import { Followers } from "../follow";
import { parse, stringify } from "../json";
import { type Frame, invalid, PING, PORT, pluginError, resultOf } from "../wire";
import { greet } from "./greeting";

export const BRIDGE_TIMEOUT = 30_000;

type Listener = (payload: never) => unknown;

export const followers = new Followers();
const waiting = new Map<number, (answer: Frame) => void>();
const listeners = new Map<string, Set<Listener>>();
const hooks = new Map<string, Listener>();
const unsent: unknown[] = [];
let port: MessagePort | undefined;
let lastId = 0;

addEventListener("message", (message) => {
  if (message.source !== parent || message.data !== PORT || port) return;
  message.stopImmediatePropagation();
  port = message.ports[0];
  port.onmessage = ({ data }: MessageEvent<Frame | typeof PING>) => {
    if (data === PING) post(PING);
    else if (followers.hear(data.event, data.payload)) return;
    else if (data.event)
      (hooks.get(data.event) ?? ((payload) => tell(data.event ?? "", payload)))(data.payload as never);
    else waiting.get(data.id ?? 0)?.(data);
  };
  for (const message of unsent.splice(0)) port.postMessage(message);
});
greet(false);

export function post(message: unknown): void {
  if (port) port.postMessage(message);
  else unsent.push(message);
}

/** It is sent before this returns, so requests keep their order. With a `patience` of `null`, the host keeps the time. */
export function request<T>(method: string, params: object = {}, patience: number | null = BRIDGE_TIMEOUT): Promise<T> {
  const id = ++lastId;
  const answer = new Promise<Frame>((resolve) => {
    try {
      // As JSON has it, so that `toJSON` counts and `undefined` does not.
      post({ id, method, params: parse(stringify(params)) });
    } catch (cause) {
      throw pluginError(invalid(`the arguments of ${method} are not JSON: ${cause}`));
    }
    const error = {
      code: "PLUGIN_WORKSPACE_BRIDGE_TIMEOUT",
      message: `no answer within ${patience} ms`,
      retryable: true,
    };
    const timer = patience === null ? 0 : setTimeout(() => resolve({ error }), Math.min(patience, 2 ** 31 - 1));
    waiting.set(id, (frame) => {
      clearTimeout(timer);
      resolve(frame);
    });
  });
  return answer.finally(() => waiting.delete(id)).then(resultOf<T>);
}

export function on(name: string, listener: Listener): Unsubscribe {
  // Wrapped, so that one function can be subscribed twice.
  const own: Listener = (payload) => listener(payload);
  listeners.set(name, (listeners.get(name) ?? new Set()).add(own));
  return () => void listeners.get(name)?.delete(own);
}

export function hasListener(name: string): boolean {
  return Boolean(listeners.get(name)?.size);
}

/** Gives an event to the SDK in place of the page. The hook passes it on with `tell`. */
export function hook<Name extends keyof HostEvents>(name: Name, handle: (payload: HostEvents[Name]) => void): void {
  hooks.set(name, handle);
}

/** Settles when the page's listeners have. One that fails keeps no other from running. */
export async function tell(name: string, payload: unknown): Promise<void> {
  const run = async (listener: Listener) => listener(payload as never);
  await Promise.all([...(listeners.get(name) ?? [])].map((listener) => run(listener).catch(reportError)));
}
