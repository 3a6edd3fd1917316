// The map of windows: each dot is a stretch of time, and those that lie close are alike.

import { element, note, shape } from "../dom.js";
import { percent, plural } from "../format.js";
import { NO_MODE, colourOf, signOf } from "../mode.js";
import { address } from "../route.js";

const [WIDTH, HEIGHT, MARGIN] = [400, 330, 22];

export function scatter(map, { zone, method, error }) {
  const offered = map?.methods ?? [...new Set(["pca", method])];
  const chip = (one) =>
    element(
      "a",
      { href: address({ view: "modes", zone, method: one }), "aria-current": one === method },
      one.toUpperCase(),
    );
  const head = element(
    "header",
    element("h2", "Map of windows"),
    offered.length > 1 && element("nav.chips", offered.map(chip)),
  );
  if (!map) return [head, note(error ?? "Working it out…")];
  const kept =
    map.explained &&
    `; these two axes hold ${percent(map.explained[0] + map.explained[1])} of their variance`;
  return [
    head,
    plot(map),
    note(`${plural(map.x.length, "window")} of time. Near ones are alike`, kept, "."),
  ];
}

function plot(map) {
  const [x, y] = [
    spread(map.x, WIDTH),
    spread(
      map.y.map((up) => -up),
      HEIGHT,
    ),
  ];
  const groups = [...Map.groupBy(map.mode.keys(), (n) => map.mode[n])];
  const dots = groups.map(([mode, own]) =>
    shape("path", { "--mode": colourOf(mode), d: own.map((n) => `M${x[n]} ${y[n]}h0`).join("") }),
  );
  const middle = (all, own) => own.map((n) => all[n]).sort((a, b) => a - b)[own.length >> 1];
  const names = groups
    .filter(([mode]) => !(mode in NO_MODE))
    .map(([mode, own]) => shape("text", { x: middle(x, own), y: middle(y, own) }, signOf(mode)));
  const about = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: "img",
    "aria-label": "Windows, grouped by mode",
  };
  return shape("svg.scatter", about, dots, names);
}

function spread(values, size) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const share = (value) => (most > least ? (value - least) / (most - least) : 0.5);
  return values.map((value) => Math.round(10 * (MARGIN + share(value) * (size - 2 * MARGIN))) / 10);
}
