/** Opening a session's WebSocket, and finding out why that has failed. */

import type { MountOptions } from "../../host";
import { type Failure, invalid } from "../wire";

const PROBE_TIME = 10_000;

export const UNREACHABLE: Failure = {
  code: "PLUGIN_WORKSPACE_REQUEST_FAILED",
  message: "the server cannot be reached",
  retryable: true,
  details: { reason: "unreachable" },
};

export interface Handshake {
  /** With `http` or `https`. */
  url: URL;
  token: string;
}

export function prepare(options: MountOptions): Handshake | Failure {
  const { server, plugin, workspace, theme, locale, placement, user } = options;
  const isAddress = typeof server === "string" && URL.canParse(server, document.baseURI);
  const url = isAddress ? new URL(server || "/", document.baseURI) : undefined;
  if (url) url.protocol = url.protocol.replace(/^ws/, "http");
  if (!url || !/^https?:$/.test(url.protocol)) return invalid("`server` is no http or https address");
  if (typeof plugin !== "string" || !plugin) return invalid("`plugin` is the id of an installed plugin");
  // The browser's own complaint would quote the token.
  const token = String(options.token ?? "").trim();
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(token)) {
    const message = "`token` is missing, or has a character that no token has";
    return { code: "PLUGIN_WORKSPACE_PERMISSION_DENIED", message, details: { reason: "token" } };
  }
  url.pathname = `${url.pathname.replace(/\/$/, "")}/v1/plugins/${encodeURIComponent(plugin)}/session`;
  url.hash = "";
  for (const [name, value] of Object.entries({ workspace, theme, locale, placement, ...user })) {
    if (value) url.searchParams.set(name, value);
  }
  return { url, token };
}

export function connect({ url, token }: Handshake): WebSocket | Failure {
  try {
    // A browser cannot set headers here, and an address would end up in logs.
    return new WebSocket(url.href.replace("http", "ws"), ["witcell", `witcell.token.${token}`]);
  } catch {
    return invalid("the browser does not let this page connect to `server`; an https page needs an https server");
  }
}

/** A browser tells a page nothing of a refused handshake, so this asks the same route again by plain HTTP. */
export async function diagnose({ url, token }: Handshake): Promise<Failure> {
  const ask = async (headers: HeadersInit) => {
    const answer = await fetch(url, { headers, signal: AbortSignal.timeout(PROBE_TIME) }).catch(() => undefined);
    const error: Failure | undefined = (await answer?.json().catch(() => undefined))?.error;
    return error?.code ? { error, reason: (error.details as { reason?: string } | undefined)?.reason } : undefined;
  };
  const refusal = await ask({ authorization: `Bearer ${token}` });
  if (refusal?.reason === "not_websocket")
    return { ...UNREACHABLE, message: "the server is up, but no WebSocket gets through" };
  if (refusal) return refusal.error;
  // A page whose origin is refused may send no token at all.
  const anonymous = await ask({});
  return anonymous?.reason === "origin" ? anonymous.error : UNREACHABLE;
}
