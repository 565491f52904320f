// The `witcell` on the PATH, in a home of its own.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "witcell-web-"));
export const env = { ...process.env, WITCELL_HOME: join(scratch, "home") };
const children = [];

// Under `tests/cluster/with-services`, whose servers end with the run.
if (process.env.WITCELL_TEST_STORE) {
  env.WITCELL_STORE = `${env.WITCELL_TEST_STORE}/postgres`;
  env.WITCELL_BLOBS = `s3://witcell/web?endpoint=${env.WITCELL_TEST_S3}&access_key_id=tests&secret_access_key=sesame`;
}

after(async () => {
  await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
  rmSync(scratch, { recursive: true });
});

export const witcell = (...args) => execFileSync("witcell", args, { env, stdio: "pipe", encoding: "utf8" });

/** Runs a program until the tests end. Its `line` is the first that it prints, and `messages` is its stderr so far. */
export async function launch(program, args, options = {}) {
  const child = Object.assign(spawn(program, args, { env, ...options }), { messages: "" });
  children.push(child);
  child.stderr.on("data", (text) => (child.messages += text));
  for await (const line of createInterface(child.stdout)) return Object.assign(child, { line });
  throw new Error(`${program} has ended: ${child.messages}`);
}

/** Its `line` is its address. */
export const start = (...args) => launch("witcell", [...args, "--port", "0"]);

export function edit(path, change) {
  writeFileSync(path, change(readFileSync(path, "utf8")));
}

/** A copy of `examples/notes`. */
export function notesFolder() {
  for (const part of ["examples/notes", "guest-sdk", "wit"]) {
    cpSync(join(repository, part), join(scratch, part), { recursive: true });
  }
  return join(scratch, "examples/notes");
}

/** A plugin folder around one of the crates in `tests/guests`. `rest` continues its worker's table. */
export function guest(name, rest = "") {
  const folder = mkdtempSync(join(scratch, `${name}-`));
  const source = JSON.stringify(join(repository, "tests/guests", name));
  const head = `id = "test.${name}"\nversion = "1.0.0"\n[workers.main]\ncomponent = "payload/main.wasm"`;
  writeFileSync(join(folder, "plugin.toml"), `${head}\nsource = ${source}\n${rest}`);
  return folder;
}
