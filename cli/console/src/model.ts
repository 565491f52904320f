/** What `witcell dev` tells the console. */

import type { Failure } from "../../../guest-sdk/web/src/wire";
import type { Receipt, StoredBlob } from "../../../guest-sdk/web/stabledge";

export type Request = <T>(method: string, params?: object) => Promise<T>;

export interface Ask {
  grant: string;
  required: boolean;
  meaning: string;
  risk: "read" | "write" | "dangerous" | null;
  carries_endpoint: boolean;
}

export interface Worker {
  id: string;
  operations: { name: string; description: string | null; input_schema: unknown }[];
}

export interface Plugin {
  id: string;
  name: string;
  version: string;
  asks: Ask[];
  workspaces: string[];
  locales: string[];
  workers: Worker[];
}

export interface State {
  /** Rises whenever the plugin is loaded anew. */
  generation: number;
  building: boolean;
  error: string | null;
  warnings: string[];
  plugin: Plugin | null;
  grants: string[];
}

export interface Call {
  worker: string;
  operation: string;
  error: Failure | null;
  receipt: Receipt;
}

/** The answer to `control.inspect`. */
export interface Inspection {
  binding: { bound: boolean; missing: string[] };
  snapshot: { version: number; available_actions?: unknown } | null;
  usage: Record<"kv" | "blob", { used: number; limit: number }>;
  values: { key: string; value: unknown }[];
  blobs: StoredBlob[];
}
