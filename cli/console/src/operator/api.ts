/** The server's routes, as the page uses them. `/openapi.json` has their whole schemas. */

export interface Tenant {
  id: string;
  plan: string | null;
  enabled: boolean;
}

export interface Budget {
  fuel: number;
  per: "day" | "month";
  spent: number;
  renews: string;
}

export interface OwnTenant extends Tenant {
  role: string;
  any_tenant: boolean;
  budget: Budget | null;
}

export interface Installation {
  id: string;
  name: string;
  version: string;
  enabled: boolean;
  grants: string[];
  not_granted: string[];
  kept_versions?: string[];
}

export interface Usage {
  day: string;
  calls: number;
  failed: number;
  fuel: number;
  start_fuel: number;
  wall_us: number;
}

export interface LoggedCall {
  time: string;
  request_id: string;
  plugin_id: string;
  version: string;
  operation: string;
  error: { code: string; message: string; details?: unknown } | null;
  receipt: { fuel: number; wall_us: number; peak_memory: number; logs: { level: string; message: string }[] };
  has_recording: boolean;
}

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type Api = <T>(path: string, query?: Record<string, string>) => Promise<T>;

/** Parameters that are empty are left out. */
export function connect(token: string, tenant: string | null): Api {
  return async (path, query = {}) => {
    const headers = new Headers({ authorization: `Bearer ${encodeURIComponent(token)}` });
    if (tenant !== null) headers.set("witcell-tenant", encodeURIComponent(tenant));
    const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
    const response = await fetch(`/v1/${path}?${search}`, { headers });
    const body = await response.json();
    if (!response.ok) throw new Refusal(response.status, body.error.message);
    return body;
  };
}
