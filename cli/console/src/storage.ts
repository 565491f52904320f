/** What the plugin has stored, against its quotas. */

import { size } from "../../../guest-sdk/web/src/wire";
import { byId, h, json, keyed, view } from "./dom";
import type { Inspection } from "./model";

const [usage, values, blobs] = [h("div"), h("div"), h("div")];
const [valuesNote, blobsNote] = [h("p.faint"), h("p.faint")];
/** What the listed keys begin with. */
export const prefix = Object.assign(h("input.wide"), { type: "search", placeholder: "Keys that begin with…" });
prefix.ariaLabel = prefix.placeholder;
byId("storage").append(h("h3", "Usage"), usage, h("h3", "Values"), prefix, valuesNote, values);
byId("storage").append(h("h3", "Blobs"), blobsNote, blobs);

function meter(title: string, { used, limit }: Inspection["usage"]["kv"]): HTMLElement[] {
  const filled = h("div");
  filled.style.width = used ? `max(3px, ${(100 * used) / limit}%)` : "0";
  return [
    h("div.row", title, h("span.spacer"), h("span.faint", `${size(used)} of ${size(limit)}`)),
    h("div.meter", filled),
  ];
}

const showUsage = view(usage, ({ kv, blob }: Inspection["usage"]) => [...meter("Values", kv), ...meter("Blobs", blob)]);
const showValues = keyed(values);
const showBlobs = view(blobs, (all: Inspection["blobs"]) =>
  all.map(({ blob_id, filename, media_type, size: bytes, ref }) =>
    h(
      "div.item",
      h("div.row", h("span.mono.cut", filename ?? blob_id), h("span.spacer"), h("span.faint.number", size(bytes))),
      h("p.faint", media_type),
      media_type.startsWith("image/") && Object.assign(h("img"), { src: ref, alt: "", loading: "lazy" }),
    ),
  ),
);

function note(count: number, isCut: boolean, advice = ""): string {
  if (isCut) return `Only the first ${count} are shown.${advice}`;
  return count ? "" : "None.";
}

export function showStorage(found: Inspection): void {
  showUsage(found.usage);
  const open = found.values.length <= 5;
  const items = showValues(
    found.values.map(({ key }) => ({
      key,
      make: () => Object.assign(h("details.item", h("summary", key), h("pre")), { open }),
    })),
  );
  for (const [at, { lastElementChild: shown }] of items.entries()) {
    const text = json(found.values[at].value);
    if (shown && shown.textContent !== text) shown.textContent = text;
  }
  showBlobs(found.blobs);
  valuesNote.textContent = note(found.values.length, found.values_cut, " Type a key's beginning to see others.");
  blobsNote.textContent = note(found.blobs.length, found.blobs_cut);
}
