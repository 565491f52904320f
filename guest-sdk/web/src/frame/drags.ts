/** Files that are dragged over the page. The host must take their drop itself, or a page could make one up. */

import { DRAG } from "../wire";
import { post } from "./connection";

/** The start of a drag within the page, which is the page's own affair. An image counts as a file too. */
let own: Event | undefined;

const isFromOutside = ({ dataTransfer }: DragEvent) =>
  (!own || own.defaultPrevented) && dataTransfer?.types.includes("Files");

function forget({ type, buttons }: MouseEvent): void {
  if (type === "dragend" || !buttons) own = undefined;
}

export function watchDrags(): void {
  addEventListener("dragstart", (event) => (own = event), true);
  // There is no `dragend` here if the page has removed what was dragged.
  for (const name of ["dragend", "pointerup", "pointerover"] as const) {
    addEventListener(name, forget, true);
  }
  for (const name of ["dragenter", "dragover"] as const) {
    addEventListener(name, (event) => isFromOutside(event) && post(DRAG), true);
  }
  // A drop that comes before the host's cover is up must not make the browser open the file.
  for (const name of ["dragover", "drop"] as const) {
    addEventListener(name, (event) => isFromOutside(event) && event.preventDefault());
  }
}
