// How a mode looks wherever it appears: one colour, and always its id beside its name.

import { element, styled } from "./dom.js";

/** The three reasons for having no mode. */
export const NO_MODE = {
  learning: {
    name: "Learning",
    sign: "…",
    meaning: "There is too little history to tell modes apart yet. The first will appear by itself.",
  },
  unknown: {
    name: "Unknown",
    sign: "?",
    meaning: "Traffic fits none of the modes learned so far: an event, an incident, or a new pattern.",
  },
  no_data: {
    name: "No data",
    sign: "–",
    meaning: "Too few detectors are reporting to judge. This does not mean that the roads are empty.",
  },
};

// Hues run from amber to magenta. Red is left out, since on a wall it would read as an alarm.
const HUES_FROM_DEG = 55;
const HUES_SPAN_DEG = 280;
// Steps of the golden section keep any run of ids far apart in that span, however many there are.
const HUE_STEP = 0.382;
// The network's first mode is blue. Intersections start elsewhere, so that L1 is not taken for M1.
const FIRST_HUE = { M: 0.7, L: 0.36 };
// The nearest hues fall to ids three or five apart, so odd and even ids differ in lightness too.
const LIGHTNESS = [0.81, 0.71];

/** Give `node` the colour of a mode, which depends on its id alone. */
export function painted(node, id) {
  const [, prefix, number] = id.match(/([A-Z])(\d+)$/) ?? [];
  node.dataset.paint = number ? "mode" : id;
  if (!number) return node;
  const along = ((FIRST_HUE[prefix] ?? 0) + HUE_STEP * (number - 1)) % 1;
  const hue = Math.round(HUES_FROM_DEG + HUES_SPAN_DEG * along);
  return styled(node, { "--hue": hue, "--lightness": LIGHTNESS[number % 2] });
}

export function nameOf(id, name) {
  return NO_MODE[id]?.name ?? name ?? id;
}

export function badge(id) {
  return painted(element("span.badge", NO_MODE[id]?.sign ?? id), id);
}

export function label(id, name) {
  const text = element("bdi", nameOf(id, name));
  text.title = NO_MODE[id]?.meaning ?? nameOf(id, name);
  return element("span.label", badge(id), text);
}

/** Modes in the order of their numbers, then the reasons for having none. */
export function inOrder(ids) {
  return [...new Set(ids)].sort(
    (a, b) => (a in NO_MODE) - (b in NO_MODE) || a.localeCompare(b, "en", { numeric: true }),
  );
}

/** Each mode's name by id. The library's name wins over the one that a past stay carries. */
export function namesOf(status) {
  return new Map([
    ...status.timeline.map((stay) => [stay.mode, stay.name]),
    ...status.modes.map((mode) => [mode.id, mode.name]),
  ]);
}
