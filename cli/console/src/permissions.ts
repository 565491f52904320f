/** The plugin's grants, to switch on and off. */

import { button, byId, h, toggle, view } from "./dom";
import type { Ask } from "./model";

const COLOURS = { read: "good", write: "warn", dangerous: "bad" };

export function permissions(send: (grants: string[]) => void): (state: { asks: Ask[]; grants: string[] }) => void {
  return view(byId("permissions"), ({ asks, grants }) => {
    // A second switch may come before the plugin has been loaded anew.
    const change = (wanted: string[]) => {
      grants = wanted;
      send(wanted);
    };
    const line = ({ grant, required, meaning, risk, carries_endpoint }: Ask) =>
      h(
        "label.grant",
        toggle(grants.includes(grant), (on) =>
          change(on ? [...grants, grant] : grants.filter((held) => held !== grant)),
        ),
        h("span.spacer", h("code", grant), h("div", risk ? meaning : `May ${meaning}.`)),
        required && h(grants.includes(grant) ? "span.pill.faint" : "span.pill.warn", "required"),
        carries_endpoint && h("span.pill.warn", "endpoint"),
        risk && h(`span.pill.${COLOURS[risk]}`, risk),
      );
    const group = (title: string, members: Ask[]) => (members.length ? [h("h3", title), ...members.map(line)] : []);
    const only = (wanted: Ask[]) => () => change(wanted.map(({ grant }) => grant));
    const presets = h(
      "div.row",
      button("All", only(asks)),
      button("Only required", only(asks.filter(({ required }) => required))),
      button("None", only([])),
    );
    const groups = [
      ...group(
        "Permissions",
        asks.filter(({ risk }) => !risk),
      ),
      ...group(
        "Workspace operations",
        asks.filter(({ risk }) => risk && risk !== "dangerous"),
      ),
      ...group(
        "Dangerous operations",
        asks.filter(({ risk }) => risk === "dangerous"),
      ),
    ];
    return asks.length ? [presets, ...groups] : [];
  });
}
