/** One load of a workspace: what passes between its socket, its page and the application. */

import type { MountEvent, MountOptions, WorkspaceInfo } from "../../host";
import type { Context } from "../../stabledge";
import { Followers } from "../follow";
import { DRAG, ended, type Failure, type Frame, invalid, MAX_FILES, PING, pluginError, size } from "../wire";
import { activation } from "./activation";
import { ask, confirmLink, type Dialog, encode } from "./dialogs";
import { Socket } from "./socket";
import type { Occupant, View } from "./view";

interface Opened {
  workspace: WorkspaceInfo | null;
  /** Where this session's files are, and its page within them. */
  files: string;
  entry: string | null;
}

export class Session implements Occupant {
  readonly socket: Socket;
  hasEnded = false;
  readonly #disposal = new AbortController();
  #port: MessagePort | undefined;
  /** Of the application's own calls. */
  readonly followers = new Followers();
  /** Drops that came before the page. Its `ready` makes up for the other events. */
  #held: Frame[] = [];
  #dialogs: Promise<unknown> = Promise.resolve();
  #isConfirming = false;

  constructor(
    private readonly view: View,
    private readonly options: MountOptions,
  ) {
    this.socket = new Socket(
      options,
      (event) => this.#hear(event),
      (failure) => this.#end(failure),
    );
    document.addEventListener("visibilitychange", () => this.#sendFocus(), { signal: this.#disposal.signal });
    if (document.hidden) this.#sendFocus();
  }

  /** Ends it without an event. */
  dispose(): void {
    this.hasEnded = true;
    this.#disposal.abort();
    this.socket.close(ended("closed", "the host has closed it"));
    this.#port?.close();
    this.view.release();
  }

  connect(port: MessagePort): void {
    this.#port = port;
    port.onmessage = ({ data }) => {
      if (data === DRAG) this.view.cover.show();
      else if (data === PING) this.view.confirm();
      else void this.#forward(data);
    };
    for (const event of this.#held.splice(0)) port.postMessage(event);
  }

  lose(message: string): void {
    const failure = ended("page_gone", message);
    this.socket.close(failure);
    this.#end(failure);
  }

  async drop(files: File[]): Promise<void> {
    try {
      if (files.reduce((total, file) => total + file.size, 0) > MAX_FILES) {
        throw pluginError(invalid(`one drop has at most ${size(MAX_FILES)}`));
      }
      if (files.length)
        await this.socket.request("control.drop_files", { files: await Promise.all(files.map(encode)) });
    } catch (error) {
      this.#emit({ kind: "drop_refused", error: error as ReturnType<typeof pluginError> });
    }
  }

  #emit(event: MountEvent): void {
    if (!this.#disposal.signal.aborted) this.options.onEvent?.(event);
  }

  #end(given: Failure): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    const reason = (given.details as { reason?: string } | undefined)?.reason;
    const failure = { ...given, retryable: given.retryable || reason === "server_stopping" };
    this.socket.closeSoon(failure);
    this.view.release();
    if (reason === "closed_by_plugin") this.view.dispose();
    this.#emit({ kind: "closed", error: reason === "closed_by_plugin" ? null : pluginError(failure) });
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
    else if (event === "control.refused") {
      // The server has read none of the requests.
      this.socket.close(payload as Failure);
      this.#end(payload as Failure);
    } else if (event === "control.closed") this.#end(payload as Failure);
    else if (event === "control.notice") this.#emit(payload as MountEvent);
    else if (event === "control.trigger") this.#emit({ ...(payload as object), kind: "trigger" } as MountEvent);
    else if (event === "control.dialog") this.#ask(payload as Dialog);
    else if (event === "control.open_external") open((payload as { url: string }).url, "_blank", "noopener,noreferrer");
    else if (event?.startsWith("control.") || this.followers.hear(event, payload)) return;
    else if (this.#port) this.#port.postMessage(frame);
    else if (event === "host.files_dropped" && this.view.frame) this.#held.push(frame);
  }

  #open({ workspace, files, entry }: Opened): void {
    this.socket.send("bridge.ready", undefined, ({ result }) => {
      if (!result) return;
      if (this.view.frame) this.view.frame.title = (result as Context).title;
      this.#emit({ kind: "opened", context: result as Context, workspace });
    });
    if (!this.hasEnded) this.view.show(this, files, entry);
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
    this.socket.send(method, params, answer);
  }

  async #mayOpen(url: unknown): Promise<boolean> {
    const activated = this.view.frame && !this.hasEnded ? activation(this.view.frame) : "no";
    if (this.#isConfirming || activated === "no" || typeof url !== "string" || !URL.canParse(url)) return false;
    if (activated === "yes") return true;
    this.#isConfirming = true;
    return confirmLink(this.view.root, this.options.plugin, new URL(url)).finally(() => (this.#isConfirming = false));
  }

  #ask(dialog: Dialog): void {
    this.#dialogs = this.#dialogs.then(async () => {
      const file = this.hasEnded ? undefined : await ask(this.view.root, this.options.plugin, dialog);
      this.#tell("control.answer_dialog", { dialog_id: dialog.dialog_id, file });
    });
  }
}
