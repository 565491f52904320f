/** A workspace across its sessions. */

import type { Mounted, MountOptions } from "../../host";
import type { Listeners } from "../../stabledge";
import type { Frame } from "../wire";
import { Session } from "./session";
import { View } from "./view";

/** A page that reloads itself at once gets no more than a few sessions a second. */
const REOPEN_PAUSE = 250;

/** `parseAnswer` reads the answers to `request`, for a caller that wants their numbers in another form. */
export function mountWith(container: HTMLElement, given: MountOptions, parseAnswer?: (text: string) => Frame): Mounted {
  const options: MountOptions = {
    ...given,
    onEvent(event) {
      if (event.kind === "placement") options.placement = event.placement;
      given.onEvent?.(event);
    },
  };
  let timer = 0;
  const endSession = () => {
    clearTimeout(timer);
    session.dispose();
  };
  const follow = () => {
    endSession();
    timer = setTimeout(() => (session = new Session(view, options)), REOPEN_PAUSE);
  };
  let view = new View(container, follow);
  let session = new Session(view, options);
  const unmount = () => {
    endSession();
    view.dispose();
  };
  const set = async <Name extends "theme" | "locale" | "placement">(name: Name, value: MountOptions[Name]) => {
    const before = options[name];
    const asked = session;
    options[name] = value;
    await asked.socket.request(`control.set_${name}`, { [name]: value }).catch((error) => {
      // The next session starts with it.
      if (asked.hasEnded) return;
      options[name] = before;
      throw error;
    });
  };
  return {
    request<T>(method: string, params?: object, listeners?: Listeners) {
      const { socket, followers } = session;
      const send = <A>(method: string, params?: object) => socket.request<A>(method, params, parseAnswer);
      if (!listeners) return send<T>(method, params);
      const { request_id = crypto.getRandomValues(new Uint32Array(4)).join("-") } = params as { request_id?: string };
      return followers.follow(request_id, listeners, send, (more) =>
        send<T>(method, { ...params, ...more, request_id }),
      );
    },
    setTheme: (theme) => set("theme", theme),
    setLocale: (locale) => set("locale", locale),
    setPlacement: (placement) => set("placement", placement),
    reload() {
      unmount();
      view = new View(container, follow);
      session = new Session(view, options);
    },
    unmount,
  };
}
