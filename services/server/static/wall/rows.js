// Rows and phrases that several panels share.

import { element, text } from "../dom.js";
import { amount, capital, duration, figure } from "../format.js";
import { addressOf } from "../route.js";
import { placeName, site, wayName } from "../site.js";

const FAULTS = {
  missing: "silent",
  stuck_at_zero: "stuck at zero",
  stuck_at_value: "stuck at one value",
  implausible: "implausible",
  erratic: "erratic",
  clock: "out of step",
};

/** Of a fault, an event, or just `{ fault }`. */
export function faultName({ fault, offset_s }) {
  if (offset_s) return `${duration(Math.abs(offset_s))} ${offset_s > 0 ? "ahead" : "behind"}`;
  return FAULTS[fault] ?? fault;
}

/** A title over its detail. */
export function twoLines(title, ...detail) {
  return element("span.lines", text(title), element("small", detail));
}

/** An approach, linked to its intersection, with a figure at the right. */
export function detectorRow(detector, ...figure) {
  return element(
    "a.row",
    { href: addressOf({ intersection: detector.intersection }) },
    twoLines(placeName(detector.intersection), text(capital(wayName(detector)))),
    element("span.figure", figure),
  );
}

export function whyUnusual({ reason, previous, usual, observed, expected, intersection }) {
  let why = usual ? `${usual.name} is usual now` : "it is rare at this time";
  if (reason === "transition" && previous) why = `it seldom follows ${previous.name}`;
  if (!intersection) return why;
  const size = `${amount(observed)} on average, against ${figure(expected)}`;
  return `${why} · ${size}, most of all at ${placeName(intersection)}`;
}

/** Such as `approach 3: 40 vehicles, expected 336`. */
export function howFarOff(anomaly) {
  const { intersection, approach, observed, expected } = anomaly;
  const measure = anomaly.measure === site.status.measure ? null : anomaly.measure;
  const whole = intersection === null ? "on average" : "all approaches";
  const values = `${amount(observed, measure)}, expected ${figure(expected, measure)}`;
  return `${approach === null ? whole : wayName(anomaly)}: ${values}`;
}

export const highOrLow = ({ deviation }) => `Far ${deviation > 0 ? "above" : "below"} expected`;
