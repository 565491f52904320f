import { context, storage } from "./witcell/index.js";

/** @param {string} name */
export function greet(name) {
  console.log(`greeting ${name}`);
  if (!context.grantedPermissions().includes("storage.kv")) return `Hello, ${name}!`;
  const key = `visits/${name}`;
  const visits = Number(storage.get(key) ?? 0) + 1;
  storage.set(key, visits);
  return `Hello, ${name}! This is visit ${visits}.`;
}
