/** Dialogs. They are in the host's page, where the frame cannot reach. */

import { fromBase64, size, toBase64 } from "../wire";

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

export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, properties: object) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  return made;
}

/** The dialog is not modal, or a page could keep the user from the rest of the application. */
function show(container: HTMLElement, wish: string, text: string, verb: string) {
  const dialog = element("dialog", { className: "witcell-dialog", open: true, ariaLabel: wish, tabIndex: -1 });
  Object.assign(dialog.style, { position: "absolute", inset: "0", margin: "auto", maxWidth: "80%" });
  const note = element("p", { textContent: text, role: "status" });
  Object.assign(note.style, { overflow: "auto", overflowWrap: "anywhere", maxHeight: "8em" });
  const [accept, decline] = [verb, "Cancel"].map((textContent) => element("button", { textContent, type: "button" }));
  dialog.append(element("strong", { textContent: wish }), note, accept, " ", decline);
  dialog.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    decline.click();
  };
  const before = (container.getRootNode() as Document | ShadowRoot).activeElement as HTMLElement | null;
  container.append(dialog);
  // Not the other button, or a page could time a dialog to catch the user's next key.
  decline.focus();
  const close = () => {
    // Later, because Firefox gives a frame no focus during a key event.
    if (dialog.matches(":focus-within")) setTimeout(() => before?.focus());
    dialog.remove();
  };
  return { dialog, note, accept, decline, close };
}

export function confirmLink(container: HTMLElement, plugin: string, url: URL): Promise<boolean> {
  const { accept, decline, close } = show(container, `${plugin} wants to open ${url.host}`, url.href, "Open");
  return new Promise<boolean>((resolve) => {
    accept.onclick = decline.onclick = ({ target }) => resolve(target === accept);
  }).finally(close);
}

/** Resolves to the `file` of `control.answer_dialog`. */
export function ask(container: HTMLElement, plugin: string, request: Dialog): Promise<object | undefined> {
  return request.kind === "open_file" ? askForFile(container, plugin, request) : offerFile(container, plugin, request);
}

function askForFile(container: HTMLElement, plugin: string, { extensions = [], max_bytes = 0, title }: Dialog) {
  const wish = `${plugin} asks for a file: ${extensions.join(", ")}`;
  const { dialog, note, accept, decline, close } = show(container, wish, title ?? "", "Choose file…");
  const picker = element("input", { type: "file", hidden: true, accept: `.${extensions.join(",.")}` });
  dialog.append(picker);
  // This one gives nothing away by itself.
  accept.focus();
  return new Promise<object | undefined>((resolve) => {
    decline.onclick = () => resolve(undefined);
    accept.onclick = () => picker.click();
    picker.onchange = () => {
      const file = picker.files?.[0];
      if (file && file.size > max_bytes) note.textContent = `That file is larger than ${size(max_bytes)}.`;
      else if (file) encode(file).then(resolve, (error) => (note.textContent = error.message));
    };
  }).finally(close);
}

function offerFile(container: HTMLElement, plugin: string, { filename, data = "" }: Dialog) {
  const bytes = fromBase64(data);
  const { accept, decline, close } = show(container, `${plugin} wants to save ${filename}`, size(bytes.length), "Save");
  return new Promise<object | undefined>((resolve) => {
    decline.onclick = () => resolve(undefined);
    accept.onclick = () => {
      // Of no type, so that no browser would show it in the host's origin.
      const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
      element("a", { href, download: filename }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      resolve({});
    };
  }).finally(close);
}
