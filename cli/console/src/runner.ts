/** An editor for JSON input, with a button that sends it and a place for the outcome. */

import { parseVerbatim, stringify } from "../../../guest-sdk/web/src/json";
import type { PluginError } from "../../../guest-sdk/web/stabledge";
import { button, type Child, h, json, remembered } from "./dom";
import { control, pickedFiles } from "./form";
import type { Type } from "./model";

export interface Job {
  result: Promise<unknown>;
  cancel?: () => unknown;
  /** Shown above the result, from the start. */
  view?: HTMLElement;
}

export interface Runnable {
  /** What is typed is kept under this, across builds and reloads. */
  key: string;
  name: string;
  about: Child[];
  /** What the editor starts with. */
  input: unknown;
  /** With one, the editor has a form beside it. */
  type?: Type;
  verb: string;
  /** Shown beside the button. */
  options?: Child;
  isOpen?: boolean;
  start(input: unknown): Job;
}

function editors({ key, name, input, type }: Runnable) {
  const [typed, form, first] = [remembered(`input ${key}`), h("div.form"), stringify(input, 2)];
  const editor = Object.assign(h("textarea"), { spellcheck: false, ariaLabel: `Input of ${name}` });
  const change = (value: unknown) => {
    editor.value = stringify(value, 2);
    typed.set(editor.value);
  };
  const showForm = () => {
    try {
      if (type?.members?.length) form.replaceChildren(control(type, "", parseVerbatim(editor.value), change));
      form.inert = false;
    } catch {
      // Until the text is JSON again, the form would overwrite it.
      form.inert = true;
    }
  };
  const show = (text: string) => {
    editor.value = text;
    showForm();
  };
  editor.oninput = () => {
    typed.set(editor.value);
    showForm();
  };
  show(typed.get() ?? first);
  const reset = button("Reset", () => {
    typed.set(null);
    show(first);
  });
  reset.className = "quiet";
  return { form, editor, reset };
}

function withFiles(text: string): unknown {
  for (const [name, data] of pickedFiles) text = text.replaceAll(JSON.stringify(name), `"${data}"`);
  return parseVerbatim(text);
}

export function runner(runnable: Runnable): HTMLDetailsElement {
  const { key, name, about, verb, options, start } = runnable;
  const [{ form, editor, reset }, outcome] = [editors(runnable), h("output")];
  const cancel = Object.assign(h("button", "Cancel"), { hidden: true });
  let view: HTMLElement | undefined;
  const run = async () => {
    // Not `disabled`, which would take its focus.
    if (send.ariaDisabled) return;
    send.ariaDisabled = "true";
    outcome.replaceChildren();
    view?.remove();
    try {
      const job = start(withFiles(editor.value));
      Object.assign(cancel, { hidden: !job.cancel, onclick: job.cancel });
      if (job.view) outcome.before(job.view);
      view = job.view;
      outcome.append(h("pre", json(await job.result)));
    } catch (cause) {
      const { code = "The input is not JSON", message } = cause as Partial<PluginError>;
      outcome.append(h("pre.bad", `${code}: ${message}`));
    }
    if (document.activeElement === cancel) send.focus();
    [send.ariaDisabled, cancel.hidden] = [null, true];
  };
  const send = button(verb, run, true);
  const buttons = h("div.row", send, cancel, options, h("span.spacer"), reset);
  const item = h("details.item", h("summary", name), ...about, form, editor, buttons, outcome);
  item.onkeydown = ({ key, ctrlKey, metaKey }) => void (key === "Enter" && (ctrlKey || metaKey) && run());
  const isOpen = remembered(`open ${key}`);
  item.open = (isOpen.get() ?? String(runnable.isOpen)) === "true";
  item.ontoggle = () => isOpen.set(String(item.open));
  return item;
}
