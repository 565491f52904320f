/** The operator's page: signing in, choosing a tenant, and keeping what is shown up to date. */

import { byId, h, remembered } from "../dom";
import { wireTheme } from "../theme";
import { connect, type Installation, type LoggedCall, type OwnTenant, Refusal, type Tenant, type Usage } from "./api";
import { call, installation } from "./lists";
import { DAYS, plots } from "./plots";

const PAGE = 50;

const [token, chosen] = [remembered("token"), remembered("tenant")];
const [tenants, plugins] = [byId<HTMLSelectElement>("tenant"), byId<HTMLSelectElement>("plugin")];
const api = () => connect(token.get() ?? "", chosen.get());
/** Answers to an earlier view or search are dropped, so that one tenant's never shows under another's name. */
const latest = { view: 0, search: 0 };

function showSignedIn(isSignedIn: boolean): void {
  for (const part of [document.querySelector("main"), byId("refresh"), byId("leave")])
    part?.toggleAttribute("hidden", !isSignedIn);
  byId("entry").hidden = isSignedIn;
}

function signOut(): void {
  token.set(null);
  chosen.set(null);
  latest.view++;
  latest.search++;
  for (const id of ["account", "plots", "installations", "calls"]) byId(id).replaceChildren();
  byId("choice").hidden = true;
  showSignedIn(false);
}

async function attempt(work: () => Promise<void>): Promise<void> {
  byId("problem").textContent = "";
  try {
    await work();
  } catch (error) {
    const isUnknown = error instanceof Refusal && error.status === 401;
    if (isUnknown) signOut();
    byId("problem").textContent = isUnknown ? "This token is unknown, expired or revoked." : (error as Error).message;
    byId("entry").hidden = !document.querySelector("main")?.hidden;
  }
}

async function show(): Promise<void> {
  const [view, ask] = [++latest.view, api()];
  const own = await ask<OwnTenant>("tenant");
  const canList = own.any_tenant && ["admin", "owner"].includes(own.role);
  const [all, installed, usage] = await Promise.all([
    canList ? ask<Tenant[]>("tenants") : [],
    ask<Installation[]>("plugins"),
    ask<Usage[]>("usage", { since: `${DAYS - 1}d` }),
  ]);
  if (view !== latest.view) return;
  if (all.length > 0 && chosen.get() === null && all.every(({ id }) => id !== own.id)) {
    chosen.set(all[0].id);
    return show();
  }
  tenants.replaceChildren(...[...new Set([...all.map(({ id }) => id), own.id])].map((id) => new Option(id, id)));
  tenants.value = own.id;
  byId("choice").hidden = !canList;
  byId("account").replaceChildren(
    h(
      "span.row",
      !canList && h("span.cut", own.id),
      own.plan && h("span.pill.accent", own.plan),
      !own.enabled && h("span.pill.bad", "disabled"),
    ),
  );
  byId("plots").replaceChildren(...plots(usage, own.budget));
  byId("installations").replaceChildren(...installed.map(installation));
  const plugin = plugins.value;
  plugins.replaceChildren(
    new Option("All plugins", ""),
    ...installed.map(({ id }) => new Option(id, id, false, id === plugin)),
  );
  showSignedIn(true);
  await search();
}

async function search(before = ""): Promise<void> {
  const turn = ++latest.search;
  const calls = await api()<LoggedCall[]>("calls", {
    request_id: byId<HTMLInputElement>("request").value.trim(),
    plugin: plugins.value,
    failed: String(byId<HTMLInputElement>("failed").checked),
    limit: String(PAGE),
    before,
  });
  if (turn !== latest.search) return;
  byId("calls")[before ? "append" : "replaceChildren"](...calls.map(call));
  byId("older").hidden = calls.length < PAGE;
  byId("older").onclick = () => attempt(() => search(calls.at(-1)?.time));
}

function onSubmit(id: string, work: () => Promise<void>): void {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    void attempt(work);
  };
}

onSubmit("search", search);
onSubmit("entry", () => {
  const input = byId<HTMLInputElement>("token");
  token.set(input.value.trim());
  input.value = "";
  return show();
});
tenants.onchange = () => {
  chosen.set(tenants.value);
  latest.search++;
  byId("calls").replaceChildren();
  void attempt(show);
};
byId("refresh").onclick = () => attempt(show);
byId("leave").onclick = signOut;
wireTheme();
if (token.get() === null) showSignedIn(false);
else void attempt(show);
