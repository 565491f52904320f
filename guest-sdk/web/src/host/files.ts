/** Dialogs and drops. They are in the host's page, where the frame cannot reach. */

import { fromBase64, toBase64 } from "../wire";

export interface Dialog {
  dialog_id: string;
  kind: "open_file" | "save_file";
  title?: string | null;
  extensions?: string[];
  max_bytes?: number;
  filename?: string;
  data?: string;
}

export async function encode(file: File): Promise<object> {
  return { filename: file.name, media_type: file.type || undefined, data: await toBase64(file) };
}

function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, properties: object) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  return made;
}

/** The dialog is not modal, or a page could keep the user from the rest of the application. */
function show(container: HTMLElement, wish: string, text: string, verb: string) {
  const dialog = element("dialog", { className: "witcell-dialog", open: true });
  Object.assign(dialog.style, { position: "absolute", inset: "0", margin: "auto", maxWidth: "80%" });
  const note = element("p", { textContent: text });
  Object.assign(note.style, { overflow: "auto", overflowWrap: "anywhere", maxHeight: "8em" });
  const [accept, decline] = [verb, "Cancel"].map((textContent) => element("button", { textContent }));
  dialog.append(element("strong", { textContent: wish }), note, accept, " ", decline);
  container.append(dialog);
  return { dialog, note, accept, decline };
}

export function confirmLink(container: HTMLElement, plugin: string, url: URL): Promise<boolean> {
  const { dialog, accept, decline } = show(container, `${plugin} wants to open ${url.host}`, url.href, "Open");
  return new Promise<boolean>((resolve) => {
    accept.onclick = decline.onclick = ({ target }) => resolve(target === accept);
  }).finally(() => dialog.remove());
}

/** Resolves to the `file` of `control.answer_dialog`. */
export function ask(container: HTMLElement, plugin: string, request: Dialog): Promise<object | undefined> {
  const opens = request.kind === "open_file";
  const wish = opens ? `asks for a file: ${request.extensions?.join(", ")}` : `wants to save ${request.filename}`;
  const verb = opens ? "Choose file…" : "Save";
  const { dialog, note, accept, decline } = show(container, `${plugin} ${wish}`, request.title ?? "", verb);
  const picker = element("input", { type: "file", hidden: true, accept: `.${request.extensions?.join(",.")}` });
  dialog.append(picker);
  return new Promise<object | undefined>((resolve) => {
    decline.onclick = () => resolve(undefined);
    picker.onchange = () => {
      const file = picker.files?.[0];
      if (file && file.size > (request.max_bytes ?? 0))
        note.textContent = `That has more than ${request.max_bytes} bytes.`;
      else if (file) encode(file).then(resolve, (error) => (note.textContent = error.message));
    };
    accept.onclick = () => {
      if (opens) return picker.click();
      // Of no type, so that no browser would show it in the host's origin.
      const href = URL.createObjectURL(
        new Blob([fromBase64(request.data ?? "")], { type: "application/octet-stream" }),
      );
      element("a", { href, download: request.filename }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      resolve({});
    };
  }).finally(() => dialog.remove());
}

/** A cover for the frame, which would otherwise get a drop itself. Returns what shows it. */
export function dropCover(container: HTMLElement, drop: (files: File[]) => void): () => void {
  const cover = element("div", { className: "witcell-drop", hidden: true });
  Object.assign(cover.style, { position: "absolute", inset: "0" });
  const hide = () => (cover.hidden = true);
  cover.ondragleave = cover.onpointermove = hide;
  cover.ondragover = (event) => event.preventDefault();
  cover.ondrop = (event) => {
    event.preventDefault();
    hide();
    drop([...(event.dataTransfer?.files ?? [])]);
  };
  container.append(cover);
  return () => (cover.hidden = false);
}
