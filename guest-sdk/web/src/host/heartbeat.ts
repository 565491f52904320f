/** Noticing a connection that was cut without a word. Browsers show a page no WebSocket pings. */

/** Seconds of silence before a ping, and before the connection counts as lost. */
const PING_AFTER = 5;
const LOST_AFTER = 15;
/** Before its first frame the server may be compiling the plugin, and answers nothing. */
const FIRST_FRAME = 300;
/** Bytes a second. A pong may have to wait for a large frame on a link as slow as this. */
const SLOWEST = 16 << 10;
/** The most that may still be on its way after the browser has let go of it. */
const IN_FLIGHT = 1 << 20;

export class Heartbeat {
  readonly #timer: number;
  /** In ticks and not by the clock, which also runs while this tab is busy or asleep. */
  #silence = 0;
  #patience = LOST_AFTER;
  /** The bytes that were sent since the server was last heard, and those of them that the browser still has. */
  #sent = 0;
  #buffered = 0;

  constructor(
    private readonly socket: WebSocket,
    ping: () => void,
    onLoss: () => void,
  ) {
    socket.addEventListener("open", () => (this.#patience = FIRST_FRAME));
    this.#timer = setInterval(() => {
      // A small frame leaves the browser whether or not the link is up.
      if (socket.bufferedAmount > 0 && socket.bufferedAmount < this.#buffered) this.#silence = 0;
      this.#buffered = socket.bufferedAmount;
      if (++this.#silence === PING_AFTER) ping();
      if (this.#silence > this.#patience + Math.min(this.#sent, IN_FLIGHT) / SLOWEST) onLoss();
    }, 1000);
  }

  sent(bytes: number): void {
    this.#sent += bytes;
  }

  /** `coming` is the size of the next frame, if the server has announced it. */
  heard(coming = 0): void {
    [this.#silence, this.#patience] = [0, LOST_AFTER + coming / SLOWEST];
    if (!coming && !this.socket.bufferedAmount) this.#sent = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
