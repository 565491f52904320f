// Extends the module of the template.

import { agent, blobs, progress, storage, workspace } from "./witcell/index.js";

export { greet } from "./template.js";

export async function rate(currency) {
  const reply = await fetch(`https://rates.example/${currency}`).catch(() => Promise.reject("no reply"));
  if (!reply.ok) throw `status ${reply.status}`;
  return (await reply.json()).rate;
}

export function search(query) {
  const found = workspace.knowledge.base.retrieve({ kb_uuid: "help", query });
  if (!found.ok) throw found.error.code;
  return found.result.map(({ id }) => id);
}

export function shout(blob) {
  const text = (id) => new TextDecoder().decode(blobs.read(id));
  return text(blobs.put(text(blob).toUpperCase()).blobId);
}

export function tidy(prefix) {
  const sum = [...storage.scan(prefix)].reduce((total, [, value]) => total + value, 0);
  const keys = [...storage.keys(prefix)];
  storage.batch(Object.fromEntries(keys.map((key) => [key, undefined])));
  progress(1, 2, "tidied 茶");
  return sum;
}

function fail(message) {
  throw new TypeError(message);
}

export function explode(message) {
  return `${fail(message)}`;
}

export async function draw(url) {
  await new Promise((resolve) => setTimeout(resolve, 5));
  const reply = await fetch(url, { method: "POST", body: "x".repeat(100_000) });
  throw `${await reply.text()} ${Math.random()}`;
}

export const count = (ballast) => ballast.length;

export const handler = agent.eventHandler((name) => {
  if (name !== "host.context" && name !== "agent.custom") return;
  agent.publish({ version: agent.version() + 1, available_actions: ["poke"] });
});

export const copy = (key) => storage.set("copy", storage.get(key));

export const cookies = async (url) => (await fetch(url)).headers.getSetCookie();
