/** The plugin's operations, to run and to cancel. */

import type { Invoked } from "../../../guest-sdk/web/stabledge";
import { byId, view } from "./dom";
import type { Request, Worker } from "./model";
import { runner, sample } from "./runner";

export function operations(request: Request): (workers: Worker[]) => void {
  // What was typed outlives a rebuild, as long as the operation stays the same.
  const known = new Map<string, HTMLDetailsElement>();
  return view(byId("operations"), (workers: Worker[]) =>
    workers.flatMap(({ id, operations }) =>
      operations.map((operation) => {
        const { name, description, input_schema } = operation;
        const label = workers.length > 1 ? `${id} / ${name}` : name;
        const key = JSON.stringify([label, operation]);
        const item =
          known.get(key) ??
          runner(label, description ?? "", sample(input_schema), "Run", (input) => {
            const request_id = crypto.randomUUID();
            const call = request<Invoked<unknown>>("worker.invoke", { target: id, operation: name, input, request_id });
            return {
              result: call.then(({ output }) => output),
              cancel: () => request("worker.cancel", { request_id }),
            };
          });
        item.open ||= known.size === 0;
        known.set(key, item);
        return item;
      }),
    ),
  );
}
