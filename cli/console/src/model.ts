/** What `witcell dev` tells the console. */

import type { Listeners, Receipt, StoredBlob } from "../../../guest-sdk/web/stabledge";

export type Request = <T>(method: string, params?: object, listeners?: Listeners) => Promise<T>;

export interface Ask {
  grant: string;
  required: boolean;
  meaning: string;
  risk: "read" | "write" | "dangerous" | null;
  carries_endpoint: boolean;
}

/** `docs/values.md` has the kinds. */
export interface Type {
  kind: string;
  item?: Type;
  length?: number;
  members?: Member[];
}

export interface Member {
  name: string;
  description: string | null;
  type: Type | null;
}

export interface Operation {
  name: string;
  description: string | null;
  signature: string;
  input: Type;
}

export interface Worker {
  id: string;
  operations: Operation[];
  unsupported: { name: string; reason: string }[];
  policies: string[];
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
  /** How many wishes it has dealt with, and why it has refused the last. */
  wishes: number;
  refusal: string | null;
}

export type Wish = { grant: string; on: boolean } | { grants: string[] };

export interface Call {
  worker: string;
  operation: string;
  /** Its details are JSON text. */
  error: { code: string; message: string; details: string | null } | null;
  receipt: Receipt;
}

/** The answer to `control.inspect`. */
export interface Inspection {
  binding: { bound: boolean; missing: string[] };
  snapshot: { version: number; available_actions?: unknown } | null;
  usage: Record<"kv" | "blob", { used: number; limit: number }>;
  values: { key: string; value: unknown }[];
  blobs: StoredBlob[];
  values_cut: boolean;
  blobs_cut: boolean;
}
