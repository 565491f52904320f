// The worker holds the rules, so the page, the Agent and MCP all change notes in the same way.

export {};

/** @typedef {{ id: number, title: string, text: string, done: boolean }} Note */
/** @typedef {import("../../../../guest-sdk/web/stabledge").Snapshot} Snapshot */

const { agent, context, events, i18n, ui, worker } = window.stabledgePlugin;
const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Note[]} */
let notes = [];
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

/** @param {Snapshot["last_action"]} last_action */
async function refresh(last_action = null) {
  const [found, view] = await Promise.all([
    worker.invoke("main", "search", { query: "" }),
    worker.invoke("main", "view"),
  ]);
  notes = /** @type {Note[]} */ (found.output);
  render();
  await context.publish({ .../** @type {object} */ (view.output), version: ++version, last_action });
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
 */
function change(event, payload) {
  return inTurn(async () => {
    const error = await act(event, payload);
    say(error?.message ?? "", true);
    if (!error && event === "note.add") byId("title").value = byId("text").value = "";
    await refresh();
  });
}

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
  const items = notes.map(({ id, title, text, done }) => {
    const [item, words] = [make("li", { className: done ? "done" : "" }), make("div", { textContent: title })];
    words.append(make("small", { textContent: text }));
    item.append(
      words,
      make("button", { textContent: i18n.t("complete"), hidden: done, onclick: () => change("note.complete", { id }) }),
      make("button", { textContent: i18n.t("delete"), onclick: () => change("note.delete", { ids: [id] }) }),
    );
    return item;
  });
  byId("notes").replaceChildren(...(items.length ? items : [make("li", { textContent: i18n.t("empty") })]));
}

/** Draws the list as a PNG. */
async function draw() {
  const shown = notes.slice(0, 30);
  const [width, height] = [640, 76 + 30 * shown.length];
  const canvas = new OffscreenCanvas(width, height);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, width, height);
  Object.assign(pen, { fillStyle: "#1c1e26", font: "bold 22px sans-serif" });
  pen.fillText(i18n.t("heading"), 24, 40);
  pen.font = "17px sans-serif";
  for (const [line, { title, done }] of shown.entries())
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
events.on("agent.custom", ({ event, payload }) =>
  inTurn(async () => {
    const error = await act(event, payload);
    await refresh(error ? { event, status: "failed", error } : { event, status: "applied" });
  }),
);

byId("add").onclick = () => change("note.add", { title: byId("title").value, text: byId("text").value });
byId("new").onkeydown = ({ key, isComposing, target }) => {
  if (key === "Enter" && !isComposing && target !== byId("add")) byId("add").click();
};
byId("ask").hidden = !granted("agent.trigger");
byId("ask").onclick = () =>
  inTurn(async () => {
    const capture_provider_id = granted("agent.capture") && granted("storage.blob") ? "list" : undefined;
    await agent.trigger({ message: i18n.t("question"), capture_provider_id });
    say(i18n.t("asked"));
  });
await inTurn(() => refresh());
