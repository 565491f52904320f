/** Mounts a plugin's workspace in a web application. `host.d.ts` describes it. */

import type { Mounted, MountOptions } from "../../host";
import { Session } from "./session";

/** A page that reloads itself at once gets no more than a few sessions a second. */
const REOPEN_PAUSE = 250;

export function mount(container: HTMLElement, given: MountOptions): Mounted {
  const options: MountOptions = {
    ...given,
    onEvent(event) {
      if (event.kind === "placement") options.placement = event.placement;
      given.onEvent?.(event);
    },
  };
  let timer = 0;
  const open = (page?: string): Session =>
    new Session(container, options, page, (next) => {
      unmount();
      timer = setTimeout(() => (session = open(next)), REOPEN_PAUSE);
    });
  let session = open();
  const unmount = () => {
    clearTimeout(timer);
    session.dispose();
  };
  const set = async <Name extends "theme" | "locale" | "placement">(name: Name, value: MountOptions[Name]) => {
    const before = options[name];
    options[name] = value;
    await session.socket.request(`control.set_${name}`, { [name]: value }).catch((error) => {
      // The next session starts with it.
      if (error.code === "PLUGIN_WORKSPACE_SESSION_EXPIRED") return;
      options[name] = before;
      throw error;
    });
  };
  return {
    request: (method, params) => session.socket.request(method, params),
    setTheme: (theme) => set("theme", theme),
    setLocale: (locale) => set("locale", locale),
    setPlacement: (placement) => set("placement", placement),
    reload() {
      unmount();
      session = open();
    },
    unmount,
  };
}
