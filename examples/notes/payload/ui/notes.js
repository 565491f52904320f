// The worker holds the rules, so the page, the Agent and MCP all change notes in the same way.

export {};

/** @typedef {{ id: number, title: string, text: string, done: boolean }} Note */
/** @typedef {import("../../../../guest-sdk/web/stabledge").Snapshot} Snapshot */

const { agent, context, events, i18n, storage, ui, worker } = window.stabledgePlugin;
const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** How often the page looks for changes that were made elsewhere, in milliseconds. */
const POLL = 1000;

/** @type {Note[] | undefined} until they have loaded */
let notes;
let hasFailed = false;
/** The worker's stored state that `notes` and the snapshot were made from. */
let shown = "";
let version = 0;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @param {string} text */
function say(text, failed = false) {
  Object.assign(byId("status"), { textContent: text, className: failed ? "failed" : "" });
}

/** Runs changes in order, and shows what goes wrong: a failed publish would otherwise unbind the Agent silently. */
function inTurn(/** @type {() => Promise<unknown>} */ work) {
  queue = queue.then(work).catch((error) => say(`${error.code}: ${error.message}`, true));
  return queue;
}

const readState = async () => JSON.stringify(await storage.get("state"));

/** @param {Snapshot["last_action"]} last_action */
async function refresh(last_action = null) {
  // The state comes first, so that a change during these calls is noticed at the next look.
  const state = await readState();
  const [found, view] = await Promise.all([
    worker.invoke("main", "search", { query: "" }),
    worker.invoke("main", "view"),
  ]);
  notes = /** @type {Note[]} */ (found.output);
  render();
  await context.publish({ .../** @type {object} */ (view.output), version: ++version, last_action });
  shown = state;
}

/** An operation, another browser or another process may have changed the notes. */
async function catchUp() {
  try {
    if ((await readState()) !== shown) await refresh();
    if (hasFailed) say("");
    hasFailed = false;
  } catch (error) {
    hasFailed = true;
    if (!notes) render();
    throw error;
  }
}

/**
 * @param {string} event
 * @param {unknown} payload
 * @returns {Promise<{ code: string, message: string } | null>} why nothing has changed
 */
function act(event, payload) {
  return worker.invoke("main", "act", { event, payload }).then(
    () => null,
    (error) => (error.details?.code ? error.details : { code: error.code, message: error.message }),
  );
}

/**
 * @param {string} event
 * @param {unknown} payload
 * @param {() => void} [undo] is called if nothing has changed
 */
function change(event, payload, undo) {
  return inTurn(async () => {
    const error = await act(event, payload);
    say(error?.message ?? "", true);
    if (error) undo?.();
    await refresh();
  });
}

/** The fields are emptied at once, since the user may type the next note before this one is saved. */
function add() {
  const [title, text] = [byId("title"), byId("text")];
  const note = { title: title.value, text: text.value };
  title.value = text.value = "";
  title.focus();
  void change("note.add", note, () => {
    if (!title.value && !text.value) [title.value, text.value] = [note.title, note.text];
    else say(`${byId("status").textContent} (${note.title} ${note.text})`, true);
  });
}

/** The second click of a double click may land on another note's button, which has moved up. */
const once = (/** @type {() => unknown} */ work) => (/** @type {MouseEvent} */ click) => click.detail > 1 || work();

function render() {
  document.documentElement.lang = i18n.locale;
  for (const element of document.querySelectorAll("[data-text]")) {
    element.textContent = i18n.t(element.getAttribute("data-text") ?? "");
  }
  for (const input of document.querySelectorAll("input")) {
    input.placeholder = input.ariaLabel = i18n.t(input.dataset.hint ?? "");
  }
  const make = (/** @type {string} */ tag, /** @type {object} */ fields) =>
    Object.assign(document.createElement(tag), fields);
  const items = (notes ?? []).map(({ id, title, text, done }) => {
    const [item, words] = [make("li", { className: done ? "done" : "" }), make("div", { textContent: title })];
    words.append(make("small", { textContent: text }));
    item.append(
      words,
      make("button", {
        textContent: i18n.t("complete"),
        hidden: done,
        onclick: once(() => change("note.complete", { id })),
      }),
      make("button", { textContent: i18n.t("delete"), onclick: once(() => change("note.delete", { ids: [id] })) }),
    );
    return item;
  });
  const absence = notes ? "empty" : hasFailed ? "failed" : "loading";
  byId("notes").replaceChildren(...(items.length ? items : [make("li", { textContent: i18n.t(absence) })]));
}

/** Draws the list as a PNG. The host stores each such picture as a blob, so the last one makes way. */
async function draw() {
  const pictures = (await storage.blob.list()).filter(({ filename }) => filename === "capture-list.png");
  await Promise.allSettled(pictures.map(({ blob_id }) => storage.blob.delete(blob_id)));
  const drawn = (notes ?? []).slice(0, 30);
  const [width, height] = [640, 76 + 30 * drawn.length];
  const canvas = new OffscreenCanvas(width, height);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, width, height);
  Object.assign(pen, { fillStyle: "#1c1e26", font: "bold 22px sans-serif" });
  pen.fillText(i18n.t("heading"), 24, 40);
  pen.font = "17px sans-serif";
  for (const [line, { title, done }] of drawn.entries())
    pen.fillText(`${done ? "☑" : "☐"}  ${title}`, 24, 76 + 30 * line);
  return { blob: await canvas.convertToBlob({ type: "image/png" }), width, height };
}

/** @param {{ theme: string }} change */
function showTheme({ theme }) {
  document.documentElement.style.colorScheme = theme;
}

const host = await window.stabledgePlugin.ready();
const granted = (/** @type {string} */ permission) => host.granted_permissions.includes(permission);
showTheme(host);
render();
events.on("host.theme_changed", showTheme);
i18n.onChange(() => {
  say("");
  render();
});
ui.capture.register("list", draw);
events.on("host.snapshot_requested", () => inTurn(catchUp));
events.on("agent.custom", ({ event, payload }) =>
  inTurn(async () => {
    const error = await act(event, payload);
    await refresh(error ? { event, status: "failed", error } : { event, status: "applied" });
  }),
);

byId("add").onclick = once(add);
byId("new").onkeydown = ({ key, isComposing, repeat, target }) => {
  if (key === "Enter" && !isComposing && !repeat && target !== byId("add")) add();
};
byId("ask").hidden = !granted("agent.trigger");
byId("ask").onclick = once(() =>
  inTurn(async () => {
    const capture_provider_id = granted("agent.capture") && granted("storage.blob") ? "list" : undefined;
    await agent.trigger({ message: i18n.t("question"), capture_provider_id });
    say(i18n.t("asked"));
  }),
);
await inTurn(catchUp);
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL));
  if (!document.hidden) await inTurn(catchUp);
}
