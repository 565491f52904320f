/** One session's WebSocket. */

import type { MountOptions } from "../../host";
import { parse, stringify } from "../json";
import { ended, type Failure, type Frame, invalid, MAX_FRAME, resultOf, size } from "../wire";
import { connect, diagnose, prepare, UNREACHABLE } from "./handshake";
import { Heartbeat } from "./heartbeat";

/** The close code of a server that is stopping. */
const GOING_AWAY = 1001;

/** Takes an answer, and its text if it has come from the server. */
type Then = (answer: Frame, text?: string) => void;

const lost = (how: string) => ended("connection_lost", `the connection to the server was lost: ${how}`, true);

export class Socket {
  #socket: WebSocket | undefined;
  #heartbeat: Heartbeat | undefined;
  readonly #waiting = new Map<number, Then>();
  #unsent: string[] | undefined = [];
  #lastId = 0;
  /** What every request fails with once it is closed. */
  #failure: Failure | undefined;

  /** `onEnd` is called at most once, and not for `close`. */
  constructor(
    options: MountOptions,
    private readonly onEvent: (event: Frame) => void,
    private readonly onEnd: (failure: Failure) => void,
  ) {
    const handshake = prepare(options);
    const socket = "code" in handshake ? handshake : connect(handshake);
    if ("code" in handshake || "code" in socket) {
      queueMicrotask(() => this.#end(socket as Failure));
      return;
    }
    this.#socket = socket;
    const ping = () => this.send("control.ping", undefined, () => {});
    this.#heartbeat = new Heartbeat(socket, ping, () => this.#end(this.#unsent ? UNREACHABLE : lost("it is silent")));
    socket.onopen = () => {
      const unsent = this.#unsent ?? [];
      this.#unsent = undefined;
      for (const text of unsent) this.#write(text);
    };
    socket.onmessage = ({ data }) => this.#read(data);
    socket.onclose = async ({ code, reason }) => {
      this.#heartbeat?.stop();
      if (this.#unsent) this.#end(await diagnose(handshake));
      else
        this.#end(
          code === GOING_AWAY
            ? ended("server_stopping", "the server is stopping", true)
            : lost(reason || "it was closed"),
        );
    };
    // From the first ping on, the server announces large frames.
    ping();
  }

  /** Passes the answer to `then` in its place among the events. */
  send(method: string, params: unknown, then: Then): void {
    const id = ++this.#lastId;
    let text: string;
    try {
      text = stringify({ id, method, params });
    } catch (cause) {
      then({ error: invalid(`the params are not JSON: ${cause}`) });
      return;
    }
    if (this.#failure) {
      then({ error: this.#failure });
    } else if (text.length > MAX_FRAME / 3 && new Blob([text]).size > MAX_FRAME) {
      then({ error: invalid(`a frame has at most ${size(MAX_FRAME)}`) });
    } else if ((this.#socket?.bufferedAmount ?? 0) > 2 * MAX_FRAME) {
      then({ error: { code: "PLUGIN_WORKSPACE_RATE_LIMITED", message: "too much is still unsent", retryable: true } });
    } else {
      this.#waiting.set(id, then);
      if (this.#unsent) this.#unsent.push(text);
      else this.#write(text);
    }
  }

  /** With `reparse`, that makes the answer from its text. */
  async request<T>(method: string, params?: object, reparse?: (text: string) => Frame): Promise<T> {
    const answer = new Promise<Frame>((resolve) =>
      this.send(method, params, (frame, text) => resolve(reparse && text ? reparse(text) : frame)),
    );
    return resultOf<T>(await answer);
  }

  /** Fails what is unanswered, and all that is sent later, with `failure`. */
  close(failure: Failure): void {
    this.#failure ??= failure;
    this.#heartbeat?.stop();
    if (this.#socket) this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    for (const then of this.#waiting.values()) then({ error: this.#failure });
    this.#waiting.clear();
  }

  /** Closes it once the server has answered what it has begun, so that a write gets its real answer. */
  closeSoon(failure: Failure): void {
    this.#failure ??= failure;
    if (!this.#waiting.size) this.close(failure);
  }

  #write(text: string): void {
    this.#socket?.send(text);
    this.#heartbeat?.sent(text.length);
  }

  #read(text: string): void {
    const frame: Frame = parse(text);
    this.#heartbeat?.heard(frame.event === "control.sending" ? (frame.payload as { bytes: number }).bytes : 0);
    const then = this.#waiting.get(frame.id ?? 0);
    this.#waiting.delete(frame.id ?? 0);
    if (frame.event) this.onEvent(frame);
    else then?.(frame, text);
    if (this.#failure) this.closeSoon(this.#failure);
  }

  #end(failure: Failure): void {
    const isNews = !this.#failure;
    this.close(failure);
    if (isNews) this.onEnd(failure);
  }
}
