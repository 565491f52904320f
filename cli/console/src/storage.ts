/** What the plugin has stored, against its quotas. */

import { byId, bytes, h, json, view } from "./dom";
import type { Inspection } from "./model";

function meter(title: string, { used, limit }: Inspection["usage"]["kv"]): HTMLElement[] {
  const filled = h("div");
  filled.style.width = used ? `max(3px, ${(100 * used) / limit}%)` : "0";
  return [
    h("div.row", title, h("span.spacer"), h("span.faint", `${bytes(used)} of ${bytes(limit)}`)),
    h("div.meter", filled),
  ];
}

export const showStorage = view(
  byId("storage"),
  ({ usage, values, blobs }: Omit<Inspection, "binding" | "snapshot">) => [
    h("h3", "Usage"),
    ...meter("Values", usage.kv),
    ...meter("Blobs", usage.blob),
    h("h3", "Values"),
    ...values.map(({ key, value }) =>
      Object.assign(h("details.item", h("summary", key), h("pre", json(value))), { open: values.length <= 5 }),
    ),
    h("p.faint", values.length ? "" : "None."),
    h("h3", "Blobs"),
    ...blobs.map(({ blob_id, filename, media_type, size, ref }) =>
      h(
        "div.item",
        h("div.row", h("span.mono.cut", filename ?? blob_id), h("span.spacer"), h("span.faint.number", bytes(size))),
        h("p.faint", media_type),
        media_type.startsWith("image/") && Object.assign(h("img"), { src: ref, alt: "", loading: "lazy" }),
      ),
    ),
    h("p.faint", blobs.length ? "" : "None."),
  ],
);
