/**
 * The frame, and which page is in it.
 *
 * A page's address ends with its session, and each page gets a session of its own. So a page that the frame goes to is
 * loaded twice: at the old address, only to say where it is, and then in its place at the new one. The frame outlives
 * the sessions, which keeps the browser's history whole.
 */

import { HELLO, MOVE, PING, PORT } from "../wire";
import { element } from "./dialogs";
import { DropCover } from "./drops";

/** Milliseconds for a page to show that it is ours: one that has given no sign yet, and one that may be busy. */
const UNKNOWN_PAGE = 1500;
const BUSY_PAGE = 30_000;
/** Browsers keep no more entries of history than this. */
const HISTORY = 100;

/** A session, as its view sees it. */
export interface Occupant {
  /** Its page has loaded. */
  connect(port: MessagePort): void;
  /** Its page is no more, and no other has come. */
  lose(message: string): void;
  drop(files: File[]): void;
}

export class View {
  readonly root = element("div", {});
  readonly cover = new DropCover(this.root, (files) => this.#occupant?.drop(files));
  frame: HTMLIFrameElement | undefined;
  readonly #disposal = new AbortController();
  /** Where the files of its sessions were, the latest first. */
  #addresses: string[] = [];
  #occupant: Occupant | undefined;
  /** The occupant's, once its page has loaded. */
  #port: MessagePort | undefined;
  /** Where the frame has gone by itself, below those addresses. */
  #page: string | undefined;
  #hasGreeted = false;
  #timer = 0;

  /** `onMove` is called when the frame has a page that needs a new session. */
  constructor(
    container: HTMLElement,
    private readonly onMove: () => void,
  ) {
    Object.assign(this.root.style, { position: "relative", height: "100%" });
    container.append(this.root);
    addEventListener("message", (message) => this.#hear(message), { signal: this.#disposal.signal });
  }

  /** Loads the page that the frame has gone to, or else `entry`, from `files`. */
  show(occupant: Occupant, files: string, entry: string | null): void {
    [this.#occupant, this.#port] = [occupant, undefined];
    this.#addresses = [files, ...this.#addresses.slice(0, HISTORY)];
    if (!entry) return;
    const address = files + (this.#page ?? entry.split("/").map(encodeURIComponent).join("/"));
    this.#expectPage(BUSY_PAGE);
    if (this.frame) {
      // The frame moves itself, because it would be told this page's address as the referrer otherwise.
      this.frame.contentWindow?.postMessage({ type: MOVE, address }, "*");
      return;
    }
    this.frame = element("iframe", { referrerPolicy: "no-referrer", src: address, onload: () => this.#check() });
    this.frame.setAttribute("sandbox", "allow-scripts");
    Object.assign(this.frame.style, { display: "block", width: "100%", height: "100%", border: "0" });
    this.root.prepend(this.frame);
  }

  /** The session has ended. Its page stays, so that nothing that the user has typed is lost. */
  release(): void {
    clearTimeout(this.#timer);
    this.#occupant = undefined;
    for (const dialog of this.root.querySelectorAll("dialog")) dialog.remove();
  }

  dispose(): void {
    this.release();
    this.#disposal.abort();
    this.root.remove();
  }

  /** The page has answered a ping. */
  confirm(): void {
    clearTimeout(this.#timer);
  }

  #hear({ source, data }: MessageEvent): void {
    const { frame } = this;
    if (!frame?.contentWindow || source !== frame.contentWindow || data?.type !== HELLO) return;
    const address = String(data.address);
    const files = this.#addresses.find((files) => address.startsWith(files));
    const isCurrent = this.#occupant && files === this.#addresses[0];
    [this.#hasGreeted, this.#page] = [true, files && address.slice(files.length)];
    this.confirm();
    frame.style.opacity = "0";
    if (isCurrent && data.isAbsent) {
      this.#occupant?.lose(`the plugin has no file ${this.#page?.slice(0, 200)}`);
    } else if (isCurrent && !this.#port) {
      // A session gives out one port, and an opaque origin has no name to give here.
      const { port1, port2 } = new MessageChannel();
      frame.contentWindow.postMessage(PORT, "*", [port2]);
      [frame.style.opacity, this.#port] = ["", port1];
      this.#occupant?.connect(port1);
    } else {
      if (!files) this.frame = void frame.remove();
      this.onMove();
    }
  }

  /** Something has loaded, which may be the browser's error page. */
  #check(): void {
    if (this.#occupant) this.#expectPage(this.#hasGreeted ? BUSY_PAGE : UNKNOWN_PAGE);
    this.#hasGreeted = false;
    this.#port?.postMessage(PING);
  }

  #expectPage(patience: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      if (this.frame) this.frame.style.opacity = "0";
      this.#occupant?.lose("the frame has gone to something that is no page of the plugin, or cannot load one");
    }, patience);
  }
}
