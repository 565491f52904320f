/** The plugin as an Agent sees it. */

import type { MountEvent } from "../../../guest-sdk/web/host";
import { button, byId, clock, h, json, keyed, prepend, toggle, view } from "./dom";
import type { Inspection, Request } from "./model";
import { runner } from "./runner";
import { samplePayload } from "./sample";

const CONDITIONS = {
  workspace: "A workspace is open",
  skill: "The manifest has a skill",
  permission: "agent.context is required and granted",
  snapshot: "A snapshot was published",
};

type Trigger = Extract<MountEvent, { kind: "trigger" }>;

const text = (value: unknown) => (typeof value === "string" ? value : json(value));

function picture(capture: Trigger["capture"]): HTMLElement | null {
  return capture && Object.assign(h("img"), { src: `data:image/png;base64,${capture.data}`, alt: "The capture" });
}

export function agent(request: Request) {
  const [conditions, actions, snapshot, providers, triggers] = [h("div"), h("div"), h("div"), h("div.row"), h("div")];
  actions.dataset.empty = "The snapshot lists none.";
  triggers.dataset.empty = "None has come yet.";
  const busy = toggle(false, (busy) => request("control.set_agent_busy", { busy }));
  const [heard, listed] = [h("h3", "Triggers and captures"), h("h3", "Actions")];
  const switches = h("label.row", busy, "The Agent is replying");
  byId("agent").append(h("h3", "Binding"), conditions, listed, actions, heard, switches, providers, triggers);
  byId("agent").append(h("h3", "Snapshot"), snapshot);

  const showConditions = view(conditions, (missing: string[] | null) =>
    Object.entries(CONDITIONS).map(([name, text]) => {
      const state = missing?.includes(name) ? h("span.pill.bad", "missing") : h("span.pill.good", "holds");
      return h("div.row", text, h("span.spacer"), missing ? state : h("span.pill.faint", "no session"));
    }),
  );
  const showRunners = keyed(actions);
  const showActions = (given: unknown) =>
    showRunners(
      (Array.isArray(given) ? given.slice(0, 200) : []).map((action) => {
        const event = text(action?.name ?? action);
        const start = (payload: unknown) => {
          const call = { tool: "plugin_workspace", arguments: { method: "invoke_action", event, payload } };
          return { result: request("control.use_tool", call) };
        };
        const make = () => {
          const [about, input] = [
            [h("p.faint", text(action?.description ?? ""))],
            samplePayload(action?.payload ?? {}),
          ];
          return runner({ key: `action ${event}`, name: event, about, input, verb: "Send", start });
        };
        return { key: json(action), make };
      }),
    );
  const showSnapshot = view(snapshot, (value: unknown) => [value ? h("pre", json(value)) : h("p.faint", "None.")]);
  const add = (text: string, capture: Trigger["capture"]) =>
    prepend(triggers, h("div.item", clock(), h("p", text), picture(capture)), 20);
  const capture = (provider_id: string) =>
    request<Trigger["capture"]>("control.capture", { provider_id }).then(
      (capture) => add(`Capture of ${provider_id}`, capture),
      ({ code, message }) => add(`${code}: ${message}`, null),
    );

  return {
    show({ binding, snapshot }: Inspection): void {
      showConditions(binding.missing);
      // A new session has no snapshot for a moment, and what was typed should outlive that.
      if (snapshot) showActions(snapshot.available_actions ?? null);
      showSnapshot(snapshot);
    },
    opened(captureProviders: string[]): void {
      busy.checked = false;
      providers.replaceChildren(...captureProviders.map((id) => button(`Capture ${id}`, () => capture(id))));
    },
    closed(): void {
      showConditions(null);
      showSnapshot(null);
      providers.replaceChildren();
    },
    triggered: ({ message, capture }: Trigger) => add(message, capture),
  };
}
