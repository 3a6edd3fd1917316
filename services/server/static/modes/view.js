// The modes of the network or a zone: their cards, what follows what, and the map of windows.

import { Resource, query } from "../api.js";
import { element, note, show, text } from "../dom.js";
import { NO_MODE } from "../mode.js";
import { address } from "../route.js";
import { scopeName, site, verdictIn } from "../site.js";
import { card } from "./card.js";
import { matrix } from "./matrix.js";
import { scatter } from "./scatter.js";

const cards = new Resource({ restMs: 300 });
const windows = new Resource({ restMs: 10_000 });

export function drawModes(here) {
  const { status } = site;
  const zones = status.zones
    .map(({ scope }) => scope)
    .filter((scope) => scope in status.zone_names);
  const zone = zones.find((scope) => scope === here.zone);
  const scope = zone ?? "network";
  const chip = (one) => {
    const link = { href: address({ view: "modes", zone: one }), "aria-current": one === zone };
    return element("a", link, text(one ? `${one} ${scopeName(one)}` : "Network"));
  };
  const missing = here.zone && !zone && note(`There is no zone ${here.zone} now.`);
  show("scopes", [undefined, ...zones].map(chip), missing);
  const version = [status.library, status.edits];
  const set = status.library > 0 && cards.want(query("cards", { scope }), version);
  if (!set) {
    show("cards", note(status.library ? (cards.error ?? "Loading…") : NO_MODE.learning.meaning));
    return void ["matrix", "windows"].forEach((id) => show(id));
  }
  const now = verdictIn(status, scope);
  const method = here.method === "umap" ? "umap" : "pca";
  show(
    "cards",
    set.cards.map((one) => card(one, set, { zone, current: one.id === now.mode })),
  );
  show("matrix", element("header", element("h2", "What follows what")), matrix(set));
  show(
    "windows",
    scatter(windows.want(query("windows", { scope, method }), version), {
      zone,
      method,
      error: windows.error,
    }),
  );
}
