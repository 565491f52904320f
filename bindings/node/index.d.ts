// Times are in milliseconds. Data has the snake_case keys that it has at every other door.

/** A whole number, or a size such as "64MiB". */
export type Amount = number | bigint | string;
/** A plugin folder, a package or a bare component: its path, or its bytes. */
export type Source = string | URL | Uint8Array;
export type Placement = "replace_files" | "replace_editor" | "replace_both";
export type Theme = "light" | "dark";
export type Role = "viewer" | "operator" | "developer" | "admin" | "owner";

/** What one call may spend. */
export interface Limits {
  fuel?: Amount;
  timeout?: number;
  memory?: Amount;
}

export interface Abortable {
  /** Aborting it stops the work, which rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A call can lower its worker's limits, and never raise them. */
export interface CallOptions extends Limits, Abortable {
  worker?: string;
  policy?: string;
  /** Makes it a part of the call that waits for a host function. Before that function's first `await`, it is by itself. */
  within?: Caller;
}

/** How far a call has come, in its worker's own words. */
export interface Progress {
  done: number | bigint;
  total: number | bigint | null;
  message: string;
}

export interface Listeners {
  onProgress?: (progress: Progress) => void;
  onLog?: (entry: { level: string; message: string }) => void;
}

/** The call begins with the loop, and leaving the loop cancels it. A failure is thrown after the items before it. */
export interface Stream<T> extends AsyncIterable<T> {
  /** The rest of its output and its receipt, once the loop has ended. */
  readonly outcome: Outcome<unknown> | undefined;
}

type Bound =
  | "instances"
  | "worker_instances"
  | "tenant_instances"
  | "tenant_memory"
  | "tenant_calls"
  | "start_fuel"
  | "input"
  | "output"
  | "logs"
  | "waiting_calls"
  | "stack"
  | "waiting_bytes"
  | "finished_calls"
  | "handles"
  | "component";

type Quota =
  | "kv_key"
  | "kv_value"
  | "kv_total"
  | "blob"
  | "blob_total"
  | "blob_count"
  | "fetch_body"
  | "fetch_redirects"
  | "snapshot"
  | "publish_rate"
  | "trigger_rate"
  | "audit_rows"
  | "workspace_records"
  | "knowledge_total"
  | "skills_total"
  | "loaded_total"
  | "installations"
  | "storage_total";

export interface HostOptions {
  /** The operator's settings file, with plans and budgets. */
  settings?: string | URL;
  /** The keys that stored secrets are encrypted with. The first is for new ones. */
  keys?: string;
  /** For workers whose manifest asks for none. */
  limits?: Limits;
  /** The most that a manifest may ask for. */
  ceilings?: Limits;
  bounds?: { [key in Bound]?: Amount };
  quotas?: { [key in Quota]?: Amount } & { fetch_timeout?: number; workspace_timeout?: number };
  /** More permissions that manifests may declare. */
  permissions?: readonly string[];
  /** Only packages that one of these keys has signed are installed. */
  trustedSigners?: readonly string[];
  /** Private addresses and ranges that `net.fetch` may reach. */
  allowAddresses?: readonly string[];
  /** Folders that every worker may read, by their path there, such as `/data`. */
  mounts?: Readonly<Record<string, string | URL>>;
  /** Environment variables for every worker. */
  env?: Readonly<Record<string, string>>;
  /** The URL of a PostgreSQL database. */
  store?: string;
  /** `s3://BUCKET/PREFIX`, or a shared folder. */
  blobs?: string;
  /** A private folder for compiled code, in place of that in the home. */
  cache?: string | URL;
  /** The child that compiles components. `program` is a `witcell` binary of this version. */
  compiler?: { program?: string; timeout?: number; memory?: Amount };
  /** Runs all guests on so many threads, which are shared between tenants by the clock. */
  dedicatedThreads?: number;
  /** Lets plugins import WASI 0.3, which gets no security releases. */
  wasi03?: boolean;
  /** Gives each receipt a recording of up to so many bytes. */
  record?: Amount;
}

export interface Consent extends Abortable {
  /** As for `--grant`, with the words "all" and "required". */
  grants?: readonly string[];
  config?: Record<string, unknown>;
  secrets?: Record<string, string>;
}

/** What is accepted of a package. With an `id`, it is a bare component that gets this id and `version`. */
export interface Accepting extends Abortable {
  id?: string;
  version?: string;
  /** The key that must have signed it, or have signed over to its signer. */
  signer?: string;
  allowMissingImports?: boolean;
  /** For an upgrade that removes or changes an operation, where the tenant's plan wants that confirmed. */
  allowBreaking?: boolean;
}

/** What a call cost. */
export interface Receipt {
  fuel: number;
  start_fuel: number;
  wall_us: number;
  queue_us: number;
  peak_memory: number;
  host_calls: Record<string, number>;
  cold: boolean;
  logs: { level: "trace" | "debug" | "info" | "warn" | "error" | "stdout" | "stderr"; message: string }[];
  logs_cut: boolean;
  /** For `witcell replay`, if the host records. */
  recording?: Uint8Array;
}

export interface Outcome<T = unknown> {
  output: T;
  receipt: Receipt;
}

/** A failure with one of Witcell's codes. If a host function has failed the call, what it threw is the `cause`. */
export class WitcellError extends Error {
  constructor(code: string, message: string, more?: { retryable?: boolean; details?: unknown; receipt?: Receipt });
  readonly code: string;
  readonly retryable: boolean;
  readonly details: unknown;
  /** A call that has been started has one. */
  readonly receipt: Receipt | undefined;
}

/** Who is calling a host function or a service. */
export interface Caller {
  /** The function's full WIT name as the component has it, or `service:ID`. */
  readonly name: string;
  readonly tenant: string;
  /** The id in the plugin's manifest. Unless the plugin is installed, it is a mere claim. */
  readonly pluginId: string;
  readonly sessionId: string;
  /** Aborted when the call stops, and nobody waits for the answer. */
  readonly signal: AbortSignal;
  /** Throws unless the plugin declares `permission` and was granted it. */
  require(permission: string): void;
}

/** One thing that can be granted to a plugin. */
export interface Ask {
  grant: string;
  required: boolean;
  meaning: string;
  risk: string | null;
  carries_endpoint: boolean;
}

/** A plugin in a tenant. */
export interface Installation {
  id: string;
  version: string;
  name: string;
  digest: string;
  signer: string | null;
  enabled: boolean;
  grants: string[];
  not_granted: string[];
  providers: Record<string, string>;
  config: Record<string, unknown>;
  secrets: Record<string, boolean>;
  kept_versions?: string[];
}

/** What a worker's manifest asks for. What it leaves to the host is null. */
export type AskedLimits = { worker_id: string } & Record<
  "fuel" | "timeout_ms" | "memory" | "stack" | "instances",
  number | bigint | null
>;

/** A tenant, as the operator has set it up. */
export interface Account {
  id: string;
  plan: string | null;
  enabled: boolean;
}

/** A stored token. One without a `tenant` may act for any. */
export interface Token {
  id: string;
  tenant: string | null;
  role: Role;
  name: string;
  created: string;
  expires: string | null;
}

/** The sum of one plugin's receipts on one day in UTC. */
export interface Usage {
  tenant: string;
  plugin_id: string;
  day: string;
  calls: number;
  failed: number;
  fuel: number | bigint;
  start_fuel: number | bigint;
  wall_us: number;
}

export interface Budget {
  fuel: number | bigint;
  per: "day" | "month";
  spent: number | bigint;
  renews: string;
}

/** Times are like "2026-03-01T12:00:00Z", "2026-03-01" or "2d". */
export interface CallQuery {
  pluginId?: string;
  requestId?: string;
  failed?: boolean;
  since?: string;
  before?: string;
  limit?: number;
}

export interface LoggedCall {
  time: string;
  tenant: string;
  request_id: string;
  plugin_id: string;
  version: string;
  digest: string | null;
  worker_id: string;
  operation: string;
  error: { code: string; message: string; retryable: boolean; details?: unknown } | null;
  receipt: Receipt;
  has_recording: boolean;
}

export class Host {
  private constructor();
  /** Without a `home` folder it writes nothing to disk. */
  static open(home?: string | URL | null, options?: HostOptions): Promise<Host>;
  /** The same host, acting in another tenant. Tenants share compiled code and host functions, and no data. */
  tenant(id: string): Host;
  /** The same host, acting for a member. The role decides what may be installed and granted. */
  forMember(role: Role): Host;
  /**
   * Provides an import such as `acme:shop/customers#lookup`. Define it before you load a plugin that has it.
   * `run` gets the WIT's parameters by name. Their names and types are those that the component declares, so check them.
   */
  function<A = Record<string, unknown>>(
    name: string,
    run: (caller: Caller, parameters: A) => unknown,
    options?: { permission?: string },
  ): this;
  /** Provides a service. `permission` defaults to `id`. */
  service<P = unknown>(
    id: string,
    run: (caller: Caller, method: string, params: P) => unknown,
    options?: { permission?: string },
  ): this;
  /** Loads a plugin without installing it. Its data is kept under its path, or for bytes their `name` or hash. */
  load(source: Source, options?: Consent & { name?: string }): Promise<Plugin>;
  /** An installed plugin. Revoking, disabling, upgrading or uninstalling expires it: ask for it again. */
  plugin(id: string, options?: Abortable): Promise<Plugin>;
  /** Compiles a package and checks it against this host. Returns warnings. */
  check(source: Source, options?: Accepting): Promise<string[]>;
  /** What installing or upgrading to this package would ask for, beyond the grants that carry over. */
  asks(source: Source): Promise<Ask[]>;
  /** The limits that its workers ask for. */
  askedLimits(source: Source): Promise<AskedLimits[]>;
  /** Installs a folder or a package in this tenant. The grants must cover its required permissions. */
  install(source: Source, consent?: Consent & Accepting): Promise<Installation>;
  /** Replaces an installed plugin. It keeps its data, and the grants that the new version still declares. */
  upgrade(source: Source, consent?: Consent & Accepting): Promise<Installation>;
  /** Goes back to a kept version, by default the latest. Running calls finish on theirs. */
  rollback(id: string, options?: Consent & { version?: string }): Promise<Installation>;
  installation(id: string): Promise<Installation | null>;
  installations(): Promise<Installation[]>;
  /** Adds grants, or sets config and secrets. Open sessions go on, and see the change. */
  grant(id: string, consent: Consent): Promise<Installation>;
  /** Takes grants away, and expires the plugin. */
  revoke(id: string, grants: readonly string[]): Promise<Installation>;
  enable(id: string): Promise<Installation>;
  /** Keeps a plugin from running. Its grants and data stay. */
  disable(id: string): Promise<Installation>;
  /** Removes a plugin with its grants and secrets. Its data and config stay for an upgrade. */
  uninstall(id: string): Promise<void>;
  /** Removes a plugin with all its data. */
  purge(id: string): Promise<void>;
  /** The tenant's log of calls to the workspace API, newest first. */
  audit(query?: { pluginId?: string; before?: number; limit?: number }): Promise<Record<string, unknown>[]>;
  /** Puts a settings file in force. One that is wrong changes nothing. */
  reload(settings: string | URL): Promise<void>;
  /** Replaces the keys, and encrypts all stored secrets with the first. */
  setKeys(keys: string): Promise<void>;
  /** All tenants that have a plan, a token or an installation. */
  accounts(): Promise<Account[]>;
  /** Puts this tenant on one of the settings' plans, or on the settings for all. */
  setPlan(plan: string | null): Promise<Account>;
  /** Lets this tenant's plugins be called, or no longer. */
  setTenantEnabled(enabled: boolean): Promise<Account>;
  /** Makes a token of `witcell serve` for this tenant. Its secret cannot be had again. */
  createToken(
    role: Role,
    options?: { name?: string; lifetime?: number; anyTenant?: boolean },
  ): Promise<Token & { token: string }>;
  /** The tokens of all tenants, the oldest first. */
  tokens(): Promise<Token[]>;
  /** The token with this secret, unless it has expired or was revoked. */
  findToken(secret: string): Promise<Token | null>;
  /** Deletes a token of any tenant. */
  revokeToken(id: string): Promise<void>;
  /** The sums of the receipts by day and plugin. `since` is like "2026-03-01" or "30d". */
  usage(query?: { since?: string; allTenants?: boolean }): Promise<Usage[]>;
  /** This tenant's budget and what it has spent, if its plan has one. */
  budget(): Promise<Budget | null>;
  /** This tenant's call log, the latest first. */
  calls(query?: CallQuery): Promise<LoggedCall[]>;
  /** The recording of a logged failure, for `witcell replay`. */
  recording(requestId: string): Promise<Uint8Array>;
  /** Runs all tenants' schedules until it is aborted. */
  runSchedules(options?: Abortable): Promise<void>;
  /** Waits until the calls so far are in the usage and the logs. That takes up to a second by itself. */
  flush(): Promise<void>;
  /** Flushes, and lets go of the host. Its other tenants and its plugins work until they are closed too. */
  close(): Promise<void>;
}

interface Callable {
  /** Runs an operation on Witcell's threads. `input` is keyed by parameter name. */
  call<T = unknown>(operation: string, input?: unknown, options?: CallOptions & Listeners): Promise<Outcome<T>>;
  /** The items of an operation that returns a stream, as they come. */
  stream<T = unknown>(operation: string, input?: unknown, options?: CallOptions & Listeners): Stream<T>;
  /** Runs it on this thread, which is faster, and blocks the event loop. Its host functions cannot be async. */
  callSync<T = unknown>(operation: string, input?: unknown, options?: CallOptions): Outcome<T>;
  /** Cancels its calls and lets go of it, without waiting for the garbage collector. */
  close(): void;
}

export type LifecycleEvent = { worker_id: string } & (
  | { state: "started" }
  | { state: "stopped"; reason: string }
  | { state: "backing_off"; retry_after_ms: number }
);

/** What to tell an Agent about a plugin, and the tools to offer it. */
export interface Skill {
  name: string;
  description: string | null;
  instructions: string;
  tools: { name: string; description: string; input_schema: Record<string, unknown> }[];
}

/** Its own calls belong to a session without a workspace or a shell. */
export interface Plugin extends Callable {
  readonly id: string;
  readonly version: string;
  /** Its manifest, what it asks for, and its operations with their schemas. */
  describe(): Record<string, unknown>;
  grants(): string[];
  skill(): Skill | null;
  /** Tells `listener` when instances start and stop, for as long as you hold this object. */
  onLifecycle(listener: (event: LifecycleEvent) => unknown): void;
  session(options?: SessionOptions): Session;
}

/** Without a `media_type`, it is guessed from the name. */
export interface File {
  name: string;
  data: Uint8Array;
  media_type?: string;
}

export interface Blob {
  blob_id: string;
  ref: string;
  size: number;
  media_type: string;
  filename: string | null;
}

/** A picture of a workspace. `data` is the PNG. */
export interface Capture extends Blob {
  provider_id: string;
  width: number;
  height: number;
  data: Uint8Array;
}

export type Notice =
  | { kind: "title"; title: string }
  | { kind: "dirty"; dirty: boolean }
  | { kind: "placement"; placement: Placement }
  | { kind: "crash"; message: string }
  | { kind: "event"; name: string; payload: unknown }
  | { kind: "handled"; event: string; error: Record<string, unknown> | null; receipt: Receipt };

/** A session's window and dialogs. All text that reaches it was chosen by a plugin: show it as text. */
export interface Shell {
  notify?(notice: Notice): unknown;
  /** Lets the user pick a file, or decline. */
  openFile?(request: {
    extensions: string[];
    max_bytes: number;
    title: string | null;
  }): File | null | Promise<File | null>;
  /** Lets the user save a file, and returns whether they did. */
  saveFile?(file: File): boolean | Promise<boolean>;
  openExternal?(url: string): unknown;
}

export interface SessionOptions {
  workspace?: string;
  shell?: Shell;
  /** Gets the workspace's triggers. It should return as soon as it has queued one. */
  agent?: (trigger: { plugin_id: string; instance_id: string; message: string; capture: Capture | null }) => unknown;
  placement?: Placement;
  theme?: Theme;
  locale?: string;
  user?: string;
  device?: string;
}

export interface SessionChanges {
  theme?: Theme;
  locale?: string;
  placement?: Placement;
  focused?: boolean;
  /** Allows one dialog or link. */
  userActivated?: boolean;
  /** A busy Agent gets no triggers. */
  agentBusy?: boolean;
}

/** One opened workspace, or a bare connection to a plugin. With a shell or an Agent, it has no `callSync`. */
export interface Session extends Callable {
  readonly id: string;
  /** The title that the plugin has set, or else the manifest's. */
  title(): string;
  /** Whether an Agent may use the workspace, and what is missing if not. */
  binding(): { bound: boolean; missing: string[] };
  update(changes: SessionChanges): void;
  /** Runs one of the skill's tools with the arguments that a model gave, and returns what to show it. */
  useTool(tool: string, toolArguments: unknown, options?: Abortable): Promise<unknown>;
  capture(providerId: string, options?: Abortable): Promise<Capture>;
  /** Stores files that the user has dropped as blobs, and tells the workspace. */
  dropFiles(files: readonly File[]): Promise<Blob[]>;
  /** Waits until the workspace's worker has handled the events sent so far. */
  settled(): Promise<void>;
}
