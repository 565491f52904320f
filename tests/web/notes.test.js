// `examples/notes`, over a link with 200 ms round trips.

import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { notesFolder, witcell } from "./programs.js";
import { application, launchBrowser, link } from "./support.js";

const NOTES = "com.example.notes";
const openApplication = await application(await launchBrowser(), notesFolder(), NOTES);
const { server } = await link(openApplication.server, 100);

const stored = () => JSON.parse(witcell("call", NOTES, "search", '{"query": ""}'));
const addition = (title) => ({ event: "note.add", payload: { title } });

async function open(t, ...titles) {
  witcell(
    "call",
    NOTES,
    "act",
    JSON.stringify({ event: "note.delete", payload: { ids: stored().map(({ id }) => id) } }),
  );
  for (const title of titles) witcell("call", NOTES, "act", JSON.stringify(addition(title)));
  const { page, request, event } = await openApplication(t, { server });
  const notes = page.frameLocator("iframe");
  await notes.getByText(titles[0] ?? "No notes yet").waitFor();
  const tool = (tool, args) => request("control.use_tool", { tool, arguments: args });
  /** What the Agent reads, which is once the page has done all that it was asked. */
  const titlesNow = async () =>
    (await tool("plugin_workspace", { method: "get_context" })).snapshot.state.map(({ title }) => title);
  return { page, notes, request, event, tool, titlesNow };
}

test("fast typing and double clicks do each thing once", async (t) => {
  const { page, notes, titlesNow } = await open(t, "first", "second");
  await notes.getByPlaceholder("Title").click();
  await page.keyboard.type("apples\nbananas\ncherries", { delay: 60 });
  await notes.getByRole("button", { name: "Add" }).dblclick();
  await notes.getByText("cherries").waitFor();
  deepEqual(await titlesNow(), ["first", "second", "apples", "bananas", "cherries"]);

  // The second click comes once the next note has moved under the pointer.
  await notes.getByRole("button", { name: "Delete" }).first().click();
  await notes.getByText("first").waitFor({ state: "detached" });
  await notes.getByRole("button", { name: "Delete" }).first().dispatchEvent("click", { detail: 2 });
  deepEqual(
    [await titlesNow(), await notes.getByRole("status").textContent()],
    [["second", "apples", "bananas", "cherries"], ""],
  );
});

test("a change that is made elsewhere reaches the Agent at once, and the page", async (t) => {
  const { notes, tool, titlesNow } = await open(t);
  await tool("plugin_worker", { operation: "act", input: addition("by an operation") });
  deepEqual(await titlesNow(), ["by an operation"]);
  witcell("call", NOTES, "act", JSON.stringify(addition("by another process")));
  await notes.getByText("by another process").waitFor();
});

test("only the last capture is kept", async (t) => {
  const { request } = await open(t, "tea");
  for (let count = 0; count < 3; count++) await request("control.capture", { provider_id: "list" });
  equal((await request("control.inspect")).blobs.length, 1);
});

test("notes that cannot be loaded are not called none", async (t) => {
  witcell("revoke", NOTES, "storage.kv");
  const notes = (await openApplication(t, { server })).page.frameLocator("iframe");
  await notes.getByText("The notes cannot be loaded.").waitFor();
  await notes.getByText("PLUGIN_WORKSPACE_PERMISSION_DENIED").waitFor();
});
