/** The host's side of a workspace. `witcell serve` has this module at `/host.js`. */

import type { Context, Listeners, Placement, PluginError, Theme } from "./stabledge";

export interface MountOptions {
  /** The address of `witcell serve`, which may be relative to this page. */
  server: string;
  /** It needs the role `operator` or a higher one. The frame never sees it. */
  token: string;
  plugin: string;
  /** The first one by default. */
  workspace?: string;
  theme?: Theme;
  locale?: string;
  placement?: Placement;
  user?: { user_id: string; device_id: string };
  /** All text that reaches this was chosen by a plugin. Show it as text. */
  onEvent?(event: MountEvent): void;
}

export type MountEvent =
  /** A session has begun: at first, and whenever the page loads again. */
  | { kind: "opened"; context: Context; workspace: WorkspaceInfo | null }
  /**
   * It has ended or was refused, and `error` is `null` if the plugin has closed it. After a `retryable` error, `reload`
   * may work later. `error.details.reason` is `token` or `role` if the user must sign in again.
   */
  | { kind: "closed"; error: PluginError | null }
  | { kind: "title"; title: string }
  | { kind: "dirty"; dirty: boolean }
  | { kind: "placement"; placement: Placement }
  | { kind: "crash"; message: string }
  | { kind: "event"; name: string; payload: unknown }
  | { kind: "handled"; event: string; error: unknown }
  | { kind: "trigger"; message: string; capture: { data: string; width: number; height: number } | null }
  /** Files that the user has dropped were refused. */
  | { kind: "drop_refused"; error: PluginError };

export interface WorkspaceInfo {
  id: string;
  has_page: boolean;
  allowed_placements: Placement[];
  capture_providers: string[];
}

export interface Mounted {
  /** Sends a Bridge or control frame in the current session. `listeners` are for `worker.invoke`. */
  request<T = unknown>(method: string, params?: object, listeners?: Listeners): Promise<T>;
  /** These three also hold for later sessions. */
  setTheme(theme: Theme): Promise<void>;
  setLocale(locale: string): Promise<void>;
  setPlacement(placement: Placement): Promise<void>;
  /** Starts a new session. */
  reload(): void;
  /** Ends the session, and empties the container. */
  unmount(): void;
}

/** Shows a plugin's workspace in `container`, which it fills. */
export function mount(container: HTMLElement, options: MountOptions): Mounted;
