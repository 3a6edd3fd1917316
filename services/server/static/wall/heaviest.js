// Where traffic is heaviest: a short list beside the map, or tiles where there is no map.

import { element, meter, note, text } from "../dom.js";
import { amount, count, estimated } from "../format.js";
import { addressOf } from "../route.js";
import { site } from "../site.js";
import { detectorRow } from "./rows.js";

const TITLES = {
  queue_m: "Longest queues",
  queue_veh: "Longest queues",
  count: "Busiest approaches",
  occupancy: "Most occupied",
  speed: "Most slowed",
};
const title = () => TITLES[site.status.measure] + (estimated() ? ", estimated" : "");
const LISTED = 8;
const TILES = 48;

let ranked = {};

/** The heaviest approach of each intersection in view, the heaviest first. */
export function worstOfEach({ moment, zone }) {
  if (!moment) return [];
  if (ranked.moment !== moment || ranked.zone !== zone || ranked.mapView !== site.mapView) {
    ranked = { moment, zone, mapView: site.mapView, all: rank(moment, zone) };
  }
  return ranked.all;
}

function rank({ values, loads }, zone) {
  const weights = site.status.measure === "speed" ? loads : values;
  const weight = (way) => weights[way.column] ?? -1;
  return site.mapView.intersections
    .filter((place) => !zone || place.zone === zone)
    .map((place) => place.ways.reduce((a, b) => (weight(b) > weight(a) ? b : a)))
    .sort((a, b) => weight(b) - weight(a))
    .map((way) => ({ way, value: values[way.column], load: loads[way.column] }));
}

const detector = (way) => ({ intersection: way.at.id, approach: way.name });

export function heaviest(view) {
  const rows = worstOfEach(view)
    .slice(0, LISTED)
    .filter(({ load }) => load > 0)
    .map(({ way, value }) => detectorRow(detector(way), amount(value)));
  const head = element("header", element("h2", title()));
  return [head, rows.length ? element("div.fitting", rows) : note("None to show.")];
}

export function tiles(view) {
  const all = worstOfEach(view);
  const shown = all.slice(0, TILES).sort((a, b) => a.way.place - b.way.place);
  const tile = ({ way, value, load }) =>
    element(
      "a.tile",
      { href: addressOf({ intersection: way.at.id }), "aria-current": way.at === view.place },
      text(way.at.name),
      element("b", amount(value)),
      element("small", value === null ? "No data" : text(way.label)),
      meter(load ?? 0),
    );
  const which =
    all.length > TILES ? `the heaviest ${TILES} of ${count(all.length)}` : "by intersection";
  return [
    element("header", element("h2", title()), element("span.aside", which)),
    element("div.tiles", shown.map(tile)),
    note("For a map, give Modewatch a network whose nodes have coordinates."),
  ];
}
