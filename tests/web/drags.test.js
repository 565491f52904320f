// Real drags, in a real window. Needs `Xvfb`, `xdotool`, and GTK 3 for the system's Python.

import { deepEqual } from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import * as programs from "./programs.js";
import { application, isFirefox, launchBrowser } from "./support.js";

const screen = await programs.launch("Xvfb", ["-displayfd", "1", "-screen", "0", "1000x700x24", "-nolisten", "tcp"]);
const env = { ...programs.env, DISPLAY: `:${screen.line}`, NO_AT_BRIDGE: "1" };
const args = isFirefox ? ["--width=800", "--height=650"] : ["--window-size=800,650", "--window-position=0,0"];
const open = await application(await launchBrowser({ headless: false, env, args }));
const file = join(programs.scratch, "茶.md");
writeFileSync(file, "# Tea");

/** Moves the pointer from one point of the screen to another, with the button down. */
function drag([fromX, fromY], [toX, toY]) {
  const along = (part) => ["mousemove", fromX + (toX - fromX) * part, fromY + (toY - fromY) * part, "sleep", 0.04];
  const moves = Array.from({ length: 16 }, (_, step) => along((step + 1) / 16)).flat();
  const words = [
    ...along(0),
    "mousedown",
    1,
    ...moves,
    "sleep",
    0.3,
    "mousemove",
    toX + 1,
    toY,
    "sleep",
    0.1,
    "mouseup",
    1,
  ];
  return promisify(execFile)(
    "xdotool",
    words.map((word) => String(word > 1 ? Math.round(word) : word)),
    { env },
  );
}

/** Where a point of the frame is on the screen. */
const onScreen = (page, x, y) =>
  page.evaluate(
    ([x, y]) => {
      const { left, top } = box.getBoundingClientRect();
      return [
        (window.mozInnerScreenX ?? screenX) + left + x,
        (window.mozInnerScreenY ?? screenY + outerHeight - innerHeight) + top + y,
      ];
    },
    [x, y],
  );

test("a file from another window reaches a page whose application has no CSS, every time", async (t) => {
  const { page, frame } = await open(t);
  // The frame reaches the window's edge, so the drag enters nothing else first.
  await page.evaluate(() => Object.assign(document.body.style, { margin: 0, overflow: "hidden" }));
  await programs.launch("/usr/bin/python3", [join(programs.repository, "tests/web/drag_source.py"), file], { env });
  await frame.evaluate(() => {
    window.names = [];
    sdk.events.on("host.files_dropped", ({ files }) => names.push(...files.map(({ filename }) => filename)));
  });
  const [x, y] = await onScreen(page, 300, 40);
  for (let count = 1; count <= 14; count++) {
    await drag([900, Math.min(y, 150)], [x, y]);
    await frame.waitForFunction((count) => names.length === count, count);
  }
  deepEqual([await frame.evaluate(() => names), page.context().pages().length], [Array(14).fill("茶.md"), 1]);
});

test("an image that is dragged within the page stays the page's affair", async (t) => {
  const { page, frame } = await open(t);
  await frame.evaluate(async () => {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(await png()), style: "width: 100px" });
    await image.decode();
    document.body.replaceChildren(image);
    document.documentElement.style.height = "100%";
    document.ondragover = (event) => event.preventDefault();
    document.ondrop = (event) => (window.dropped = event.preventDefault() ?? true);
  });
  await drag(await onScreen(page, 40, 30), await onScreen(page, 400, 200));
  await frame.waitForFunction(() => window.dropped);
  deepEqual(await page.evaluate(() => events.map(({ kind }) => kind)), ["opened"]);
});
