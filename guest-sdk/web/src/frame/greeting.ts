/** What every document in the frame does first: it tells the host where it is, and moves if it is told to. */

import { HELLO, MOVE } from "../wire";

export function greet(isAbsent: boolean): void {
  addEventListener("message", (message) => {
    if (message.source !== parent || message.data?.type !== MOVE) return;
    message.stopImmediatePropagation();
    location.replace(message.data.address);
  });
  parent.postMessage({ type: HELLO, address: location.href, isAbsent }, "*");
}
