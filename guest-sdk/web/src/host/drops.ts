/** A cover that takes a drop in place of the frame. */

import { element } from "./dialogs";

/** On X11 the pointer moves once more between the last `dragover` and the `drop`. */
const LAST_MOVE = 500;

export class DropCover {
  readonly #cover = element("div", { className: "witcell-drop", hidden: true });
  #timer = 0;

  constructor(container: HTMLElement, drop: (files: File[]) => void) {
    const cover = this.#cover;
    Object.assign(cover.style, { position: "absolute", inset: "0" });
    // Browsers send a drag to whatever is painted under it, so a cover that paints nothing would not get one.
    const paint = cover.appendChild(element("div", {}));
    Object.assign(paint.style, { height: "100%", background: "#80808004" });
    cover.ondragenter = cover.ondragover = (event) => {
      event.preventDefault();
      this.show();
    };
    cover.ondragleave = ({ relatedTarget }) => cover.contains(relatedTarget as Node) || this.#hideSoon();
    cover.onpointermove = () => this.#hideSoon();
    cover.onpointerdown = () => this.#hide();
    cover.ondrop = (event) => {
      event.preventDefault();
      event.stopPropagation();
      this.#hide();
      drop([...(event.dataTransfer?.files ?? [])]);
    };
    container.ondragenter = ({ dataTransfer }) => dataTransfer?.types.includes("Files") && this.show();
    container.append(cover);
  }

  show(): void {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.#cover.hidden = false;
  }

  #hide(): void {
    this.#cover.hidden = true;
  }

  #hideSoon(): void {
    this.#timer ||= setTimeout(() => this.#hide(), LAST_MOVE);
  }
}
