/** Bytes on their way to the host: uploads, exports and captures. */

import type { BlobSource, CaptureRequest, StabledgePlugin, StoredBlob } from "../../stabledge";
import { MAX_FILES, pluginError, toBase64, toBlob } from "../wire";
import { hook, request, tell } from "./connection";

const CHUNK = 1 << 20;

export async function put(source: BlobSource, options: { media_type?: string; filename?: string } = {}) {
  const blob = toBlob(source);
  const { media_type = blob.type, filename = blob instanceof File ? blob.name : undefined } = options;
  const upload = await request<{ upload_id: string }>("storage.blob_begin", { media_type, filename });
  try {
    for (let offset = 0; offset < blob.size; offset += CHUNK) {
      await request("storage.blob_chunk", {
        ...upload,
        offset,
        data: await toBase64(blob.slice(offset, offset + CHUNK)),
      });
    }
    return await request<StoredBlob>("storage.blob_commit", { ...upload, size: blob.size });
  } catch (refusal) {
    // If this fails too, the upload is gone already.
    await request("storage.blob_abort", upload).catch(() => {});
    throw refusal;
  }
}

export const exportBlob: StabledgePlugin["files"]["exportBlob"] = async (blob, options) => {
  if (!(blob instanceof Blob)) return request("files.export_blob", { ...options, blob }, null);
  if (blob.size > MAX_FILES) {
    throw pluginError({
      code: "PLUGIN_WORKSPACE_BLOB_ITEM_TOO_LARGE",
      message: "the file is larger than a blob may be",
    });
  }
  // In one frame and not through a blob, which would stay if the page went away meanwhile.
  const { suggested_filename = blob instanceof File ? blob.name : undefined } = options ?? {};
  return request("files.export_data", { data: await toBase64(blob), media_type: blob.type, suggested_filename }, null);
};

type Captures = StabledgePlugin["ui"]["capture"];

const providers = new Map<string, Parameters<Captures["register"]>[1]>();

async function draw(asked: CaptureRequest): Promise<object> {
  try {
    const provider = providers.get(asked.provider_id);
    if (!provider) return { error: "the page has not registered it" };
    const { blob, width, height } = await provider(asked);
    const isSize = [width, height].every((edge) => edge === edge >>> 0);
    return isSize
      ? { data: await toBase64(toBlob(blob)), width, height }
      : { error: "its size is not in whole pixels" };
  } catch (cause) {
    return { error: String(cause) };
  }
}

hook("host.capture_requested", async (asked) => {
  void tell("host.capture_requested", asked);
  const { capture_id, provider_id } = asked;
  // Whoever has asked hears of a failure.
  await request("ui.capture_complete", { capture_id, provider_id, ...(await draw(asked)) }).catch(() => {});
});

export const capture: Captures = {
  register(providerId, provider) {
    if (typeof provider !== "function") {
      throw pluginError({ code: "PLUGIN_CAPTURE_FAILED", message: "a provider is a function" });
    }
    providers.set(providerId, provider);
    return () => void (providers.get(providerId) === provider && providers.delete(providerId));
  },
  capture: async (provider_id) => request("ui.capture_complete", { provider_id, ...(await draw({ provider_id })) }),
};
