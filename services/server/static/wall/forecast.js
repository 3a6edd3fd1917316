// The network's likely mode in 15, 30 and 60 minutes.

import { element, note } from "../dom.js";
import { chance } from "../format.js";
import { label } from "../mode.js";
import { site } from "../site.js";

export function forecast({ past, zone, place }) {
  if (past) return null;
  const rows = site.status.forecast.map(({ horizon_s, mode, probability }) =>
    element(
      "div.row.slim",
      element("small.when", `${horizon_s / 60} min`),
      label(mode),
      element("span.figure.fixed", chance(probability)),
    ),
  );
  const whose = (zone || place) && element("span.aside", "whole network");
  const head = element("header", element("h2", "Likely next"), whose);
  return [head, rows.length ? rows : note("There is no forecast without a mode.")];
}
