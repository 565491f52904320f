/** `window.stabledgePlugin`, which the host puts into a workspace's page before its scripts run. */

export type Placement = "replace_files" | "replace_editor" | "replace_both";
export type Theme = "light" | "dark";
export type Messages = Record<string, string>;
export type Unsubscribe = () => void;

/** What every method rejects with. Branch on `code`, never on `message`. */
export interface PluginError extends Error {
  code: string;
  retryable: boolean;
  details?: unknown;
  /** Of a worker's call that has failed. */
  receipt?: Receipt;
}

export interface Context {
  plugin_id: string;
  workspace_id: string;
  instance_id: string;
  placement: Placement;
  /** A hint for the interface. The host still checks each request. */
  granted_permissions: string[];
  theme: Theme;
  locale: string;
  messages: Messages;
  focused: boolean;
  title: string;
  user?: { user_id: string; tenant_id: string; device_id: string };
}

export interface StoredBlob {
  /** Lasts until the blob is deleted. Store this one. */
  blob_id: string;
  /** An address for `<img>`, `<audio>` or `<video>`. It ends with the session. */
  ref: string;
  size: number;
  media_type: string;
  filename: string | null;
}

export type BlobSource = Blob | ArrayBuffer | ArrayBufferView | string;
export type Target = string | { worker_id: string } | { service_id: string };
export type CallState = "queued" | "running" | "succeeded" | "failed" | "cancelled" | "unknown";

/** How far a call has come, in its worker's own words. */
export interface Progress {
  done: number | bigint;
  total: number | bigint | null;
  message: string;
}

export interface LogEntry {
  level: string;
  message: string;
}

/** They are called in order, and all before the call settles. One that throws cancels it. */
export interface Listeners {
  onProgress?(progress: Progress): void;
  onLog?(entry: LogEntry): void;
  /** Gets the items of a stream, which the output then leaves out. While its promise is pending, the worker waits. */
  // biome-ignore lint/suspicious/noExplicitAny: its type is the operation's
  onItem?(item: any): unknown;
}

export interface InvokeOptions extends Listeners {
  timeout_ms?: number;
  policy?: string;
  /** Blobs that a service's provider may read. */
  lend?: (StoredBlob | string)[];
}

export interface Receipt {
  fuel: number;
  start_fuel: number;
  wall_us: number;
  queue_us: number;
  peak_memory: number;
  host_calls: Record<string, number>;
  cold: boolean;
  logs: LogEntry[];
  logs_cut: boolean;
}

export interface Invoked<T> {
  request_id: string;
  output: T;
  receipt: Receipt;
}

export interface FetchOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: BlobSource;
  timeout_ms?: number;
}

export interface FetchResponse {
  /** Whether the status is 200 to 299. */
  ok: boolean;
  status: number;
  url: string;
  headers: Record<string, string>;
  body: Uint8Array;
  text(): string;
  json(): unknown;
}

export interface Snapshot {
  /** An integer that rises with every change. */
  version: number;
  last_action?: { event: string; status: "applied" | "failed"; error?: { code: string; message: string } } | null;
  available_actions?: { name: string; description?: string; payload?: unknown }[];
  [other: string]: unknown;
}

/** A PNG with its exact size. */
export interface Picture {
  blob: BlobSource;
  width: number;
  height: number;
}

export interface CaptureRequest {
  provider_id: string;
  /** Given when it is the host that asks. */
  max_long_edge?: number;
}

export interface HostEvents {
  "host.context": Context;
  "host.theme_changed": { theme: Theme };
  "host.locale_changed": { locale: string; messages: Messages };
  "host.files_dropped": { files: StoredBlob[] };
  /** The Agent is about to read. Return a promise, and publish what has changed before it settles. */
  "host.snapshot_requested": { refresh_id: number };
  "host.capture_requested": CaptureRequest & { capture_id: string };
  /** Return the handler's promise: what is published until it settles answers the action. */
  "agent.custom": { event: string; payload: unknown; action_id: string };
  "worker.lifecycle_changed": { worker_id: string; state: string; reason?: string };
}

export interface StabledgePlugin {
  ready(): Promise<Context>;
  i18n: {
    readonly locale: string;
    /** The message, or else `fallback`, or else the key. */
    t(key: string, fallback?: string): string;
    messages(): Messages;
    onChange(listener: (change: HostEvents["host.locale_changed"]) => void): Unsubscribe;
  };
  context: {
    publish(snapshot: Snapshot): Promise<{ version: number }>;
  };
  agent: {
    trigger(options: string | { message: string; capture_provider_id?: string }): Promise<null>;
  };
  events: {
    on<Name extends keyof HostEvents>(name: Name, listener: (payload: HostEvents[Name]) => unknown): Unsubscribe;
    emit(name: string, payload?: unknown): Promise<null>;
  };
  storage: {
    get<T = unknown>(key: string): Promise<T | null>;
    set(key: string, value: unknown): Promise<null>;
    delete(key: string): Promise<null>;
    getUsage(): Promise<Record<"kv" | "blob", { used: number; limit: number }>>;
    blob: {
      put(source: BlobSource, options?: { media_type?: string; filename?: string }): Promise<StoredBlob>;
      delete(blobId: string): Promise<null>;
      list(): Promise<StoredBlob[]>;
      resolve(blobId: string): Promise<StoredBlob>;
    };
  };
  files: {
    /** Takes a stored blob, its id or its ref. It also takes a browser's `Blob`, which is not stored. */
    exportBlob(
      blob: StoredBlob | string | Blob,
      options?: { suggested_filename?: string },
    ): Promise<{ saved: boolean }>;
    /** Gives `null` if the user declines. */
    openFile(options: { extensions: string[]; max_bytes?: number; title?: string }): Promise<StoredBlob | null>;
  };
  worker: {
    invoke<T = unknown>(
      target: Target,
      operation: string,
      input?: unknown,
      options?: InvokeOptions,
    ): Promise<Invoked<T>>;
    invokeCancelable<T = unknown>(
      target: Target,
      operation: string,
      input?: unknown,
      options?: InvokeOptions,
    ): { request_id: string; result: Promise<Invoked<T>> };
    status(requestId: string): Promise<{ state: CallState }>;
    cancel(requestId: string): Promise<{ state: CallState }>;
  };
  services: {
    invoke<T = unknown>(serviceId: string, method: string, params?: unknown): Promise<T>;
  };
  net: {
    fetch(url: string | URL, options?: FetchOptions): Promise<FetchResponse>;
  };
  ui: {
    setTitle(title: string): Promise<null>;
    setDirty(dirty: boolean): Promise<null>;
    requestPlacement(placement: Placement): Promise<null>;
    /** Call it while handling a click or a key. */
    openExternal(url: string | URL): Promise<null>;
    capture: {
      register(providerId: string, provider: (request: CaptureRequest) => Picture | Promise<Picture>): Unsubscribe;
      capture(providerId: string): Promise<StoredBlob & { provider_id: string; width: number; height: number }>;
    };
    close(): Promise<null>;
  };
}

declare global {
  interface Window {
    readonly stabledgePlugin: StabledgePlugin;
  }
  const stabledgePlugin: StabledgePlugin;
  interface WindowEventMap {
    "stabledge:ready": Event;
  }
}
