// What lies inside the place in view: the network's zones, or a zone's intersections.

import { element, meter, note, text } from "../dom.js";
import { amount, chance, count, moment, percent } from "../format.js";
import { badge, inOrder, label } from "../mode.js";
import { address, addressOf } from "../route.js";
import { scopeName, site } from "../site.js";
import { worstOfEach } from "./heaviest.js";

const MOST_LISTED = 60;
const NOTABLE_GAP = 0.2; // a zone shows its confidence, unless its coverage is the greater doubt

export function inside(view) {
  if (view.zone) return intersections(view);
  return view.scene.zones.length ? zones(view.scene) : states(view);
}

function zones({ zones, unusual, plans, time }) {
  const advised = (scope) => {
    const { advised: plan, running } = plans[scope] ?? {};
    const instead = running && running !== plan && element("small", "running ", text(running));
    return plan && element("p.advisory", element("span", `Advised in ${scope}`), element("b", text(plan)), instead);
  };
  const odd = (scope) => unusual.some((one) => one.scope === scope);
  const oddFirst = zones.toSorted((a, b) => odd(b.scope) - odd(a.scope));
  const rows = oddFirst.map(({ scope, mode, name, since, confidence, coverage }) => [
    element(
      "a.row",
      { href: addressOf({ zone: scope }) },
      badge(mode),
      element("span.lines", text(name), element("small", text(scopeName(scope)))),
      odd(scope) && element("i.sign.unusual", { title: "Unusual" }),
      element(
        "span.lines.figure",
        { title: `Since when, and how sure. ${percent(coverage)} of its approaches report.` },
        since && time ? `since ${moment(since, time)}` : "–",
        element(
          "small",
          confidence === null || coverage < confidence - NOTABLE_GAP
            ? `${percent(coverage)} cover`
            : `${chance(confidence)} sure`,
        ),
      ),
    ),
    advised(scope),
  ]);
  return element("div", { id: "zones" }, element("header", element("h2", "Zones")), rows);
}

/** How many intersections are in each state, the lightest first. */
export function states({ past }) {
  if (past) return null;
  const { intersections: counts, modes } = site.status;
  const total = Object.values(counts).reduce((sum, number) => sum + number, 0);
  if (!total) return note("No intersection has reported yet.");
  const known = modes.filter((mode) => mode.level === "intersection").map(({ id }) => id);
  const rows = [...new Set([...known, ...inOrder(Object.keys(counts))])].map((id) => {
    return element("div.row.slim", label(id), element("span.figure", count(counts[id] ?? 0)));
  });
  const head = element(
    "header",
    element("h2", "Intersections"),
    element("span.aside", count(total)),
  );
  return [head, element("div.pairs", rows)];
}

function intersections(view) {
  const all = worstOfEach(view);
  const listed = all.slice(0, MOST_LISTED).sort((a, b) => a.way.place - b.way.place);
  const rows = listed.map(({ way, value, load }) =>
    element(
      "a.row.slim",
      { href: addressOf({ intersection: way.at.id }) },
      element("span.lines", text(way.at.name)),
      meter(load ?? 0),
      element("span.figure.fixed", amount(value)),
    ),
  );
  const title =
    all.length > listed.length
      ? `Heaviest ${listed.length} of ${count(all.length)}`
      : "Intersections";
  const cards = element(
    "a.aside",
    { href: address({ view: "modes", zone: view.zone }) },
    "Its modes",
  );
  const log = element("a.aside", { href: address({ view: "log", zone: view.zone }) }, "Its log");
  return [element("header", element("h2", title), cards, log), rows];
}
