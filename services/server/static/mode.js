// How a mode looks wherever it appears: the colour that the service gave it, and always its id.

import { element, text } from "./dom.js";

/** The three reasons for having no mode. */
export const NO_MODE = {
  learning: {
    sign: "…",
    name: "Learning",
    meaning:
      "There is too little history to tell modes apart yet. The first will appear by itself.",
  },
  unknown: {
    sign: "?",
    name: "Unknown",
    meaning:
      "Traffic fits none of the modes learned so far: an event, an incident, or a new pattern.",
  },
  no_data: {
    sign: "–",
    name: "No data",
    meaning:
      "Too few detectors are reporting to judge. This does not mean that the roads are empty.",
  },
};

const known = new Map();

/** Remember the name and colour of every mode in an answer. Of two names, the later wins. */
export function learnModes(answer) {
  if (!answer || typeof answer !== "object") return;
  if (answer.colour) known.set(answer.mode ?? answer.id, answer);
  Object.values(answer).forEach(learnModes);
}

export const colourOf = (id) => known.get(id)?.colour ?? "#b4bac4";
export const nameOf = (id) => NO_MODE[id]?.name ?? known.get(id)?.name ?? id;
export const signOf = (id) => NO_MODE[id]?.sign ?? id;
export const inHindsight = ({ mode, source }) => source === "hindsight" && mode !== "no_data";

/** The attributes that give an element a mode's colour, or the pattern for having none. */
export function paint(id) {
  return { "data-paint": id in NO_MODE ? id : "mode", "--mode": colourOf(id) };
}

export function badge(id) {
  return element("span.badge", paint(id), { title: nameOf(id) }, signOf(id));
}

export function label(id, name = nameOf(id)) {
  return element("span.label", badge(id), text(name));
}

/** Modes in the order of their numbers, then the reasons for having none. */
export function inOrder(ids) {
  return [...new Set(ids)].sort(
    (a, b) => (a in NO_MODE) - (b in NO_MODE) || a.localeCompare(b, "en", { numeric: true }),
  );
}
