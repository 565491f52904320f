/** JSON whose integers keep their digits. */

/** What TypeScript does not know of yet. */
const native = JSON as JSON & { rawJSON(digits: string): unknown };

type Revive = (number: number, digits: string) => unknown;

function parseWith(text: string, revive: Revive) {
  return JSON.parse(text, (_, value, context?: { source?: string }) =>
    typeof value === "number" && context?.source && context.source !== String(value)
      ? revive(value, context.source)
      : value,
  );
}

/** An integer is a `bigint` if a `number` would change its digits. So a `number` that was written comes back as one. */
export function parse(text: string) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return parseWith(text, (number, digits) => (/^-?\d{16,}$/.test(digits) ? BigInt(digits) : number));
}

/** For passing JSON on or showing it: every number is written again exactly as it came. */
export function parseVerbatim(text: string) {
  return parseWith(text, (_, digits) => native.rawJSON(digits));
}

export function stringify(value: unknown, indent?: number): string {
  return JSON.stringify(value, (_, part) => (typeof part === "bigint" ? native.rawJSON(String(part)) : part), indent);
}
