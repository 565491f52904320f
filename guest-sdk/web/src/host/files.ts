/** The user's files: dialogs and drops. They are in the host's page, where the frame cannot reach. */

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

/**
 * Resolves to the `file` of `control.answer_dialog`. The dialog is not modal, or a page could keep the user from the
 * rest of the application.
 */
export function ask(container: HTMLElement, plugin: string, request: Dialog): Promise<object | undefined> {
  const opens = request.kind === "open_file";
  const dialog = element("dialog", { className: "witcell-dialog", open: true });
  Object.assign(dialog.style, { position: "absolute", inset: "0", margin: "auto", maxWidth: "80%" });
  const wish = opens ? `asks for a file: ${request.extensions?.join(", ")}` : `wants to save ${request.filename}`;
  const note = element("p", { textContent: request.title ?? "" });
  const picker = element("input", { type: "file", hidden: true, accept: `.${request.extensions?.join(",.")}` });
  const accept = element("button", { textContent: opens ? "Choose file…" : "Save" });
  const decline = element("button", { textContent: "Cancel" });
  dialog.append(element("strong", { textContent: `${plugin} ${wish}` }), note, picker, accept, " ", decline);
  container.append(dialog);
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
