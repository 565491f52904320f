/** Hears one call while it runs, for the page's SDK and for the application around it. */

import type { Listeners, LogEntry, Progress } from "../stabledge";

/** The items that may be on their way, or wait for `onItem`. */
const WINDOW = 64;

type Send = <T>(method: string, params: object) => Promise<T>;
export type Update = { request_id: string } & Partial<Progress & LogEntry & { item: unknown }>;

export class Followers {
  readonly #calls = new Map<string, (event: string, update: Update) => void>();

  /** Returns whether the event belongs to one of these calls. */
  hear(event: string | undefined, update: unknown): boolean {
    const call = event?.startsWith("worker.") ? this.#calls.get((update as Update)?.request_id) : undefined;
    call?.(event ?? "", update as Update);
    return Boolean(call);
  }

  /** `invoke` sends the call with some more params. If a listener throws, the call is cancelled and fails with that. */
  async follow<T>(request_id: string, listeners: Listeners, send: Send, invoke: (more: object) => Promise<T>) {
    const { onProgress, onLog, onItem } = listeners;
    const follow = [onProgress && "progress", onLog && "logs", onItem && "items"].filter(Boolean);
    if (!follow.length) return invoke({});
    let [heard, taken] = [Promise.resolve(), 0];
    const acknowledge = (): unknown =>
      send("worker.acknowledge", { request_id, items: taken }).catch(({ retryable }) => {
        if (retryable && this.#calls.has(request_id)) setTimeout(acknowledge, 50);
      });
    const tell = async (event: string, { request_id: _, item, ...rest }: Update) => {
      if (event === "worker.progress") return onProgress?.(rest as Progress);
      if (event === "worker.log") return onLog?.(rest as LogEntry);
      await onItem?.(item as never);
      if (++taken % (WINDOW / 2) === 0) acknowledge();
    };
    const cancel = (cause: unknown) => {
      send("worker.cancel", { request_id }).catch(() => {});
      throw cause;
    };
    this.#calls.set(request_id, (event, update) => {
      heard = heard.then(() => tell(event, update).catch(cancel));
      heard.catch(() => {});
    });
    try {
      return await invoke({ follow, window: WINDOW }).finally(() => heard);
    } finally {
      this.#calls.delete(request_id);
    }
  }
}
