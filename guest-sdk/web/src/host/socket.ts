/** One session's WebSocket. */

import type { MountOptions } from "../../host";
import { EXPIRED, type Frame, invalid, MAX_FRAME, resultOf } from "../wire";

export class Socket {
  readonly #socket: WebSocket;
  readonly #waiting = new Map<number, (answer: Frame) => void>();
  #unsent: string[] | undefined = [];
  #lastId = 0;

  constructor(options: MountOptions, onEvent: (event: Frame) => void, onLoss: () => void) {
    const { server, plugin, token, workspace, theme, locale, placement, user } = options;
    const url = new URL(`${server.replace(/\/$/, "")}/v1/plugins/${encodeURIComponent(plugin)}/session`);
    url.protocol = url.protocol.replace("http", "ws");
    for (const [name, value] of Object.entries({ workspace, theme, locale, placement, ...user })) {
      if (value) url.searchParams.set(name, value);
    }
    // A browser cannot set headers here, and an address would end up in logs.
    this.#socket = new WebSocket(url, ["witcell", `witcell.token.${token}`]);
    this.#socket.onopen = () => {
      for (const text of this.#unsent ?? []) this.#socket.send(text);
      this.#unsent = undefined;
    };
    this.#socket.onmessage = ({ data }) => {
      const frame: Frame = JSON.parse(data);
      if (frame.event) return onEvent(frame);
      this.#waiting.get(frame.id ?? 0)?.(frame);
      this.#waiting.delete(frame.id ?? 0);
    };
    this.#socket.onclose = () => {
      this.#expire();
      onLoss();
    };
  }

  /** Passes the answer to `then` in its place among the events. */
  send(method: string, params: unknown, then: (answer: Frame) => void): void {
    const id = ++this.#lastId;
    let text: string;
    try {
      text = JSON.stringify({ id, method, params });
    } catch (cause) {
      then({ error: invalid(`the params are not JSON: ${cause}`) });
      return;
    }
    if (this.#socket.readyState > WebSocket.OPEN) {
      then({ error: EXPIRED });
    } else if (text.length > MAX_FRAME / 3 && new Blob([text]).size > MAX_FRAME) {
      then({ error: invalid(`a frame has at most ${MAX_FRAME} bytes`) });
    } else if (this.#socket.bufferedAmount > 2 * MAX_FRAME) {
      then({ error: { code: "PLUGIN_WORKSPACE_RATE_LIMITED", message: "too much is still unsent", retryable: true } });
    } else {
      this.#waiting.set(id, then);
      if (this.#unsent) this.#unsent.push(text);
      else this.#socket.send(text);
    }
  }

  request<T>(method: string, params?: object): Promise<T> {
    return new Promise<Frame>((resolve) => this.send(method, params, resolve)).then(resultOf<T>);
  }

  close(): void {
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#expire();
  }

  #expire(): void {
    for (const then of this.#waiting.values()) then({ error: EXPIRED });
    this.#waiting.clear();
  }
}
