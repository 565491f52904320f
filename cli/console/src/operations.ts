/** The plugin's operations, to run and to cancel. */

import type { Invoked } from "../../../guest-sdk/web/stabledge";
import { byId, h, keyed, remembered } from "./dom";
import { blank } from "./form";
import { live } from "./live";
import type { Operation, Plugin, Request, Worker } from "./model";
import { runner } from "./runner";

function policyChoice(key: string, name: string, policies: string[]): HTMLSelectElement | undefined {
  if (!policies.length) return undefined;
  const [select, chosen] = [h("select"), remembered(`policy ${key}`)];
  select.append(new Option("No policy", ""), ...policies.map((it) => new Option(it, it, false, it === chosen.get())));
  return Object.assign(select, { ariaLabel: `Policy of ${name}`, onchange: () => chosen.set(select.value) });
}

export function operations(request: Request): (plugin: Plugin | null) => void {
  const show = keyed(byId("operations"));
  const callable = (key: string, label: string, worker: Worker, operation: Operation, isOpen: boolean) => {
    const { name, description, signature, input: type } = operation;
    const policies = policyChoice(key, label, worker.policies);
    const start = (input: unknown) => {
      const request_id = crypto.randomUUID();
      const params = { target: worker.id, operation: name, input, request_id, policy: policies?.value || undefined };
      const { view, listeners, end } = live();
      const invoked = request<Invoked<unknown>>("worker.invoke", params, listeners).finally(end);
      return {
        view,
        result: invoked.then(({ output }) => output),
        cancel: () => request("worker.cancel", { request_id }),
      };
    };
    const about = [h("p.mono.signature", signature), description && h("p.faint", description)];
    return runner({ key, name: label, about, input: blank(type), type, verb: "Run", options: policies, isOpen, start });
  };
  return (plugin) => {
    const workers = plugin?.workers ?? [];
    const label = ({ id }: Worker, name: string) => (workers.length > 1 ? `${id} / ${name}` : name);
    const all = workers.flatMap((worker) => worker.operations.map((operation) => ({ worker, operation })));
    const runners = all.map(({ worker, operation }, at) => {
      const [key, name] = [`${plugin?.id} ${worker.id} ${operation.name}`, label(worker, operation.name)];
      return {
        key: JSON.stringify([key, name, operation, worker.policies]),
        make: () => callable(key, name, worker, operation, at === 0),
      };
    });
    const unsupported = workers.flatMap((worker) =>
      worker.unsupported.map(({ name, reason }) => ({
        key: JSON.stringify([worker.id, name, reason]),
        make: () =>
          h("div.item.unsupported", h("span.mono", label(worker, name)), h("p.faint", `Cannot be called: ${reason}.`)),
      })),
    );
    show([...runners, ...unsupported]);
  };
}
