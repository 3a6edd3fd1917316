// The small panels. Each turns a status into nodes.

import { element, meter, note } from "./dom.js";
import { count, duration, moment, percent } from "./format.js";
import { NO_MODE, inOrder, label, namesOf, painted } from "./modes.js";

/** What stands under the current mode's name. */
export function facts({ network, time, timezone }) {
  const fact = (term, value, detail = "") =>
    element("div", element("dt", term), element("dd", value, element("small", detail)));
  const list = element("dl");
  if (network.since && time) {
    const lasted = (Date.parse(time) - Date.parse(network.since)) / 1000;
    const since = moment(network.since, time, timezone);
    list.append(fact("Since", since, lasted >= 60 ? `for ${duration(lasted)}` : ""));
  }
  if (network.confidence !== null) list.append(fact("Confidence", percent(network.confidence)));
  list.append(fact("Coverage", percent(network.coverage), "of approaches"));
  const meaning = NO_MODE[network.mode]?.meaning;
  return element("div", meaning ? note(meaning) : "", list);
}

export function forecast(status) {
  if (!status.forecast.length) return note("There is no forecast for now.");
  const rows = status.forecast.map(({ horizon_s, mode, name, probability }) =>
    element(
      "tr",
      element("td.when", `in ${horizon_s / 60} min`),
      element("td.wide", label(mode, name)),
      shareCell(mode, probability, percent(probability)),
    ),
  );
  return element("table", element("tbody", ...rows));
}

export function modeTable(status) {
  const modes = status.modes.filter((mode) => mode.level === "network");
  if (!modes.length) return note("None has been learned yet.");
  const head = ["Name", "Share of time", "Typical stay"].map((text) => element("th", text));
  const rows = modes.map(({ id, name, share, typical_dwell_s }) => {
    const row = element(
      "tr",
      element("td.wide", label(id, name)),
      shareCell(id, share, percent(share)),
      element("td.number", typical_dwell_s === null ? "–" : duration(typical_dwell_s)),
    );
    if (id === status.network.mode) row.ariaCurrent = "true";
    return row;
  });
  return element("table", element("thead", element("tr", ...head)), element("tbody", ...rows));
}

export function zoneTable({ zones, zone_names, time, timezone }) {
  const head = ["Zone", "Mode", "Since", "Coverage"].map((text) => element("th", text));
  const rows = zones.map(({ scope, mode, name, since, coverage }) =>
    element(
      "tr",
      element("td.when", `${scope} · ${zone_names[scope] ?? ""}`),
      element("td.wide", label(mode, name)),
      element("td.number", since && time ? moment(since, time, timezone) : "–"),
      element("td.number", percent(coverage)),
    ),
  );
  return element("table", element("thead", element("tr", ...head)), element("tbody", ...rows));
}

export function intersectionTable(status) {
  const counts = status.intersections;
  const total = Object.values(counts).reduce((sum, number) => sum + number, 0);
  if (!total) return note("None has reported yet.");
  const names = namesOf(status);
  // Empty states keep their rows, so that the table does not jump. They come lightest first.
  const states = status.modes.filter((mode) => mode.level === "intersection").map(({ id }) => id);
  const rows = [...new Set([...states, ...inOrder(Object.keys(counts))])].map((id) => {
    const number = counts[id] ?? 0;
    const name = element("td.wide", label(id, names.get(id)));
    return element("tr", name, shareCell(id, number / total, count(number)));
  });
  const head = element("tr", element("th", "State"), element("th", `Of ${count(total)}`));
  return element("table", element("thead", head), element("tbody", ...rows));
}

export function readingCounts({ readings }) {
  const parts = Object.entries(readings).map(([outcome, number]) => `${count(number)} ${outcome}`);
  return `Readings: ${parts.join(" · ")}`;
}

function shareCell(id, share, figure) {
  return element("td.number", painted(meter(share), id), element("span.figure", figure));
}
