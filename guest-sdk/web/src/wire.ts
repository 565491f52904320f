/** What the frame and the host share: frames, errors and bytes. */

import type { BlobSource, PluginError, Receipt } from "../stabledge";

export interface Failure {
  code: string;
  message: string;
  retryable?: boolean;
  details?: unknown;
}

/** An answer or an event. */
export interface Frame {
  id?: number | null;
  ok?: boolean;
  result?: unknown;
  error?: Failure;
  receipt?: Receipt;
  event?: string;
  payload?: unknown;
}

/** The message with which a page that has loaded asks for its port, and the host's that brings it. */
export const HELLO = "witcell:hello";
export const PORT = "witcell:port";
/** The host's message that sends a page to its address in a new session. */
export const MOVE = "witcell:move";
/** On the port: the page's word that files are over it, and the host's question whether it is there, which it echoes. */
export const DRAG = "drag";
export const PING = "ping";
/** The most bytes that the server takes in one frame. */
export const MAX_FRAME = 96 << 20;
/** The most bytes that fit in that as base64. */
export const MAX_FILES = (MAX_FRAME / 4) * 3;

export function pluginError({ code, message, retryable = false, details }: Failure, receipt?: Receipt): PluginError {
  return Object.assign(new Error(message), { name: "PluginError", code, retryable, details, receipt });
}

export function invalid(message: string): Failure {
  return { code: "PLUGIN_WORKSPACE_INVALID_REQUEST", message };
}

export function ended(reason: string, why: string, retryable = false): Failure {
  const message = `the session has ended: ${why}`;
  return { code: "PLUGIN_WORKSPACE_SESSION_EXPIRED", message, retryable, details: { reason } };
}

/** A count of bytes, for people. */
export function size(count: number): string {
  const step = count < 1024 ? 0 : Math.min(3, Math.floor(Math.log2(count) / 10));
  return `${Number((count / 1024 ** step).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][step]}`;
}

export function resultOf<T>(answer: Frame): T {
  if (answer.error) throw pluginError(answer.error, answer.receipt);
  return answer.result as T;
}

export function toBlob(source: BlobSource): Blob {
  if (source instanceof Blob) return source;
  if (typeof source === "string") return new Blob([source], { type: "text/plain" });
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return new Blob([source as BlobPart]);
  throw pluginError(invalid("bytes are a Blob, an ArrayBuffer, a typed array or a string"));
}

export function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(pluginError(invalid(`the file cannot be read: ${reader.error?.message}`)));
    // Without its type, which could have a comma.
    reader.readAsDataURL(blob.slice());
  });
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
