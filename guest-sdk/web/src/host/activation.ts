/** Whether the user has just acted in a frame. The page's own word for it is worth nothing. */

/** How long browsers count a gesture as recent. */
const RECENT = 5000;

let lastOwnGesture = Number.NEGATIVE_INFINITY;
for (const name of ["pointerdown", "pointerup", "keydown"]) {
  addEventListener(name, () => (lastOwnGesture = performance.now()), true);
}

/**
 * A gesture in the frame activates this window too, but so does one beside the frame, and a page can take the focus by
 * itself. So after a gesture here, this waits until that one has expired, and sees whether another is left.
 */
export async function isActivated(frame: HTMLIFrameElement): Promise<boolean> {
  const isFocused = () => (frame.getRootNode() as Document | ShadowRoot).activeElement === frame;
  const gesture = lastOwnGesture;
  const left = gesture + RECENT + 50 - performance.now();
  if (left > 0 && isFocused()) await new Promise((resolve) => setTimeout(resolve, left));
  return navigator.userActivation.isActive && isFocused() && gesture === lastOwnGesture;
}
