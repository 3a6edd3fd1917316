// One intersection's approaches: each one's value, its health, and its day as a chart.

import { controls, editButton } from "../controls/editing.js";
import { element, shape, text } from "../dom.js";
import { amount, capital, seconds } from "../format.js";
import { address } from "../route.js";
import { wayName } from "../site.js";
import { faultName } from "./rows.js";

export function approaches({ place, moment, scene, day }) {
  const top = Math.max(1, ...(day?.series ?? []).flatMap(({ values, high }) => [...values, ...high]));
  const blocks = place.ways.map((way) => {
    const detector = { intersection: place.id, approach: way.name };
    const own = (notice) => notice.intersection === place.id && notice.approach === way.name;
    const fault = scene.faults.find(own);
    const muted = controls()?.muted.some(own);
    const series = day?.series.find(({ approach }) => approach === way.name);
    const value = moment?.values[way.column] ?? null;
    const words = fault
      ? faultName(fault)
      : muted && value === null
        ? "muted"
        : amount(value);
    return element(
      "div.approach",
      element(
        "div.row.slim",
        scene.incidents.some(own) && element("i.sign.incident", { title: "Incident" }),
        scene.anomalies.some(own) && element("i.sign.anomaly", { title: "Anomaly" }),
        fault && element("i.sign.fault"),
        element("span.lines", text(capital(wayName(detector)))),
        element("span.figure.fixed", words),
      ),
      series && chart(series, top, day, scene.time),
      element(
        "footer",
        muted ? editButton("Unmute", "unmute", detector) : editButton("Mute", "mute", detector),
        editButton("Change id", "rename_detector", detector),
        editButton("Retire", "retire_detector", detector),
      ),
    );
  });
  const what = day?.series.some(({ high }) => high.length) ? "with the usual band" : "through the day";
  const scale = day && element("span.aside", `${capital(what)}, up to ${amount(top)}`);
  const log = element("a.aside", { href: address({ view: "log", intersection: place.id }) }, "Its log");
  return [element("header", element("h2", "Approaches"), log), scale, blocks];
}

/** A column for each step, so that a gap in the data stays a gap, and the usual band over them. */
function chart({ values, low, high }, top, day, time) {
  const height = (value) => (2 + (98 * value) / top).toFixed(1);
  const columns = values.map((value, n) =>
    value === null ? "" : `M${n} 100v-${height(value)}h1V100`,
  );
  const band = high.map((value, n) =>
    value === null ? "" : `M${n} ${100 - height(low[n])}V${100 - height(value)}h1V${100 - height(low[n])}`,
  );
  const now = (seconds(time) - seconds(day.start)) / day.step_s;
  return shape(
    "svg.chart",
    { viewBox: `0 0 ${values.length} 100`, preserveAspectRatio: "none", "aria-hidden": true },
    shape("path.columns", { d: columns.join("") }),
    shape("path.band", { d: band.join("") }),
    shape("path.needle", { d: `M${now} 0V100` }),
  );
}
