/** One load of a workspace: its socket, its frame, and the port between them. */

import type { MountEvent, MountOptions, WorkspaceInfo } from "../../host";
import type { Context } from "../../stabledge";
import { EXPIRED, type Failure, type Frame, HELLO, invalid, MAX_FRAME, PORT, pluginError } from "../wire";
import { activation } from "./activation";
import { ask, confirmLink, type Dialog, dropCover, encode } from "./files";
import { Socket } from "./socket";

interface Opened {
  workspace: WorkspaceInfo | null;
  /** Where this session's files are, and its page within them. */
  files: string;
  entry: string | null;
}

export class Session {
  readonly socket: Socket;
  readonly #root = document.createElement("div");
  readonly #frame = document.createElement("iframe");
  readonly #ending = new AbortController();
  #port: MessagePort | undefined;
  /** Drops that came before the page was ready. */
  #held: Frame[] | undefined = [];
  #files = "";
  #dialogs: Promise<unknown> = Promise.resolve();
  #showCover = () => {};
  #isConfirming = false;
  #isClosing = false;
  #hasEnded = false;

  /** `page` is where the last session's frame has gone, and `reopen` is called when this one's loads again. */
  constructor(
    container: HTMLElement,
    private readonly options: MountOptions,
    private readonly page: string | undefined,
    private readonly reopen: (page?: string) => void,
  ) {
    const lost = { ...EXPIRED, message: "the connection to the server was refused or lost" };
    this.socket = new Socket(
      options,
      (event) => this.#hear(event),
      () => this.#end(lost),
    );
    Object.assign(this.#root.style, { position: "relative", height: "100%" });
    container.append(this.#root);
    const { signal } = this.#ending;
    addEventListener("message", (message) => this.#greet(message), { signal });
    document.addEventListener("visibilitychange", () => this.#sendFocus(), { signal });
    if (document.hidden) this.#sendFocus();
  }

  dispose(): void {
    this.#ending.abort();
    this.socket.close();
    this.#port?.close();
    this.#root.remove();
  }

  #emit(event: MountEvent): void {
    if (!this.#ending.signal.aborted) this.options.onEvent?.(event);
  }

  #end(failure: Failure): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    for (const dialog of this.#root.querySelectorAll("dialog")) dialog.remove();
    this.#emit({ kind: "closed", error: this.#isClosing ? null : pluginError(failure) });
    if (this.#isClosing) this.dispose();
  }

  #tell(method: string, params?: object): void {
    // It fails only once the session has ended, which has an event of its own.
    this.socket.request(method, params).catch(() => {});
  }

  #sendFocus(): void {
    this.#tell("control.set_focus", { focused: !document.hidden });
  }

  #hear(frame: Frame): void {
    const { event, payload } = frame;
    if (event === "control.opened") this.#open(payload as Opened);
    else if (event === "control.refused") this.#end(payload as Failure);
    else if (event === "control.closed") this.#end(EXPIRED);
    else if (event === "control.notice") this.#emit(payload as MountEvent);
    else if (event === "control.trigger") this.#emit({ ...(payload as object), kind: "trigger" } as MountEvent);
    else if (event === "control.dialog") this.#ask(payload as Dialog);
    else if (event === "control.open_external") open((payload as { url: string }).url, "_blank", "noopener,noreferrer");
    else if (event?.startsWith("control.")) return;
    else if (!this.#held) this.#port?.postMessage(frame);
    // The answer to the page's `bridge.ready` makes up for the others.
    else if (event === "host.files_dropped") this.#held.push(frame);
  }

  #open({ workspace, files, entry }: Opened): void {
    this.#files = files;
    this.socket.send("bridge.ready", undefined, ({ result }) => {
      if (!result) return;
      this.#frame.title = (result as Context).title;
      this.#emit({ kind: "opened", context: result as Context, workspace });
    });
    if (entry) {
      this.#frame.setAttribute("sandbox", "allow-scripts");
      Object.assign(this.#frame, {
        referrerPolicy: "no-referrer",
        src: files + (this.page ?? entry.split("/").map(encodeURIComponent).join("/")),
      });
      Object.assign(this.#frame.style, { display: "block", width: "100%", height: "100%", border: "0" });
      this.#root.append(this.#frame);
    }
    this.#showCover = dropCover(this.#root, (dropped) => void this.#drop(dropped));
    this.#root.ondragenter = ({ dataTransfer }) => dataTransfer?.types.includes("Files") && this.#showCover();
  }

  /** A session gives out one port. A page that loads after that gets a session of its own. */
  #greet({ source, data }: MessageEvent): void {
    const page = this.#frame.contentWindow;
    if (!page || source !== page || data?.type !== HELLO) return;
    if (this.#port) {
      const address = String(data.address);
      this.reopen(address.startsWith(this.#files) ? address.slice(this.#files.length) : undefined);
      return;
    }
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    port1.onmessage = ({ data }) => (data === "drag" ? this.#showCover() : void this.#forward(data));
    // An opaque origin has no name to give here.
    page.postMessage(PORT, "*", [port2]);
  }

  /** Passes on a request of the page, which may be anything at all. */
  async #forward(
    request: { id?: unknown; method?: unknown; params?: { url?: unknown; user_activated?: unknown } } | null,
  ): Promise<void> {
    const { id, method, params } = request ?? {};
    const answer = (frame: Frame) => this.#port?.postMessage({ ...frame, id });
    if (typeof method !== "string" || method.startsWith("control.")) {
      return answer({ ok: false, error: invalid("there is no such method") });
    }
    if (method === "ui.open_external" && params?.user_activated && (await this.#mayOpen(params.url))) {
      this.#tell("control.activate");
    }
    this.#isClosing ||= method === "ui.close";
    this.socket.send(method, params, (frame) => {
      answer(frame);
      if (method === "ui.close") this.#isClosing = false;
      if (method !== "bridge.ready") return;
      for (const event of this.#held ?? []) this.#port?.postMessage(event);
      this.#held = undefined;
    });
  }

  async #mayOpen(url: unknown): Promise<boolean> {
    const activated = activation(this.#frame);
    if (this.#isConfirming || activated === "no" || typeof url !== "string" || !URL.canParse(url)) return false;
    if (activated === "yes") return true;
    this.#isConfirming = true;
    return confirmLink(this.#root, this.options.plugin, new URL(url)).finally(() => (this.#isConfirming = false));
  }

  #ask(dialog: Dialog): void {
    this.#dialogs = this.#dialogs.then(async () => {
      const file = this.#hasEnded ? undefined : await ask(this.#root, this.options.plugin, dialog);
      this.#tell("control.answer_dialog", { dialog_id: dialog.dialog_id, file });
    });
  }

  async #drop(files: File[]): Promise<void> {
    try {
      const most = (MAX_FRAME / 4) * 3;
      if (files.reduce((size, file) => size + file.size, 0) > most) {
        throw pluginError(invalid(`one drop has at most ${most} bytes`));
      }
      if (files.length)
        await this.socket.request("control.drop_files", { files: await Promise.all(files.map(encode)) });
    } catch (error) {
      this.#emit({ kind: "drop_refused", error: error as ReturnType<typeof pluginError> });
    }
  }
}
