/** Mounts a plugin's workspace in a web application. `host.d.ts` describes it. */

import type { Mounted, MountOptions } from "../../host";
import { mountWith } from "./mount";

export function mount(container: HTMLElement, options: MountOptions): Mounted {
  return mountWith(container, options);
}
