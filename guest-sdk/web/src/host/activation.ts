/** Whether the user has just acted in a frame. The page's own word for it is worth nothing. */

/** How long browsers count a gesture as recent. */
const RECENT = 5000;

// A gesture may have come just before this module did.
let lastOwnGesture = navigator.userActivation.isActive ? performance.now() : Number.NEGATIVE_INFINITY;
for (const name of ["pointerdown", "pointerup", "keydown"]) {
  addEventListener(name, () => (lastOwnGesture = performance.now()), true);
}

/**
 * A gesture in the frame activates this window, but so does one beside it or in another frame, and a page can take the
 * focus by itself. Where it may have been one of those, the answer is "perhaps".
 */
export function activation(frame: HTMLIFrameElement): "yes" | "perhaps" | "no" {
  const isFocused = (frame.getRootNode() as Document | ShadowRoot).activeElement === frame;
  if (!navigator.userActivation.isActive || !isFocused) return "no";
  const isAlone = frames.length === 1 && frames[0] === frame.contentWindow;
  return isAlone && performance.now() - lastOwnGesture > RECENT ? "yes" : "perhaps";
}
