// What needs a look: incidents first, then anomalies, unusual modes, faults and held proposals.

import { controls } from "../controls/editing.js";
import { element, note, text } from "../dom.js";
import { amount, capital, count, moment, plural, seconds } from "../format.js";
import { isCurrent } from "../freshness.js";
import { address, addressOf, addressOfScope } from "../route.js";
import { placeName, scopeName, site, wayName, wayOf } from "../site.js";
import { faultName, highOrLow, howFarOff, whyUnusual } from "./rows.js";

const LISTED_ANOMALIES = 4; // the furthest from what is expected
const LISTED_FAULTS = 3; // more are summed up, so that they cannot bury an incident

export function attention(view) {
  const { incidents, unusual, time } = view.scene;
  const since = (when) => `since ${moment(when, time)}`;
  const items = [
    ...incidents.toReversed().map((incident) => {
      const queue = view.moment?.values[wayOf(incident)?.column] ?? null;
      const detail = [
        capital(wayName(incident)),
        queue !== null && element("span", { "aria-live": "off" }, ` · ${amount(queue)}`),
      ];
      const where = placeName(incident.intersection);
      return item("incident", ["Incident", since(incident.began_at)], where, detail, at(incident));
    }),
    ...anomalies(view.scene, since),
    ...unusual.map((one) => {
      const title =
        one.level === "zone" ? `${one.name} in ${one.scope} ${scopeName(one.scope)}` : one.name;
      const head = ["Unusual mode", since(one.since)];
      return item("unusual", head, title, capital(whyUnusual(one)), addressOfScope(one.scope));
    }),
    ...(view.past ? [] : newIds(site.status.detectors)),
    ...faults(view.scene, since),
  ];
  if (!view.past && controls()?.waiting) {
    items.push(
      item("held", ["For approval"], "New modes or zones", "See what would change", "#controls"),
    );
  }
  return [
    element("header", element("h2", "Needs attention")),
    items.length ? items : quiet(view),
    view.scene.ended_incidents.map((incident) => over(incident, time)),
  ];
}

/** It opens the wall at its height. */
function over({ intersection, began_at, ended_at }, time) {
  const at = Math.round((seconds(began_at) + 3 * seconds(ended_at)) / 4);
  const when = `Incident over, ${moment(began_at, time)} to ${moment(ended_at, time)}`;
  const lines = element("span.lines", element("small", when), text(placeName(intersection)));
  return element("a.row.ended", { href: address({ intersection, at }) }, lines);
}

function newIds({ appeared, vanished, replaced, alike }) {
  const counts = `${count(appeared)} appeared, ${count(vanished)} vanished`;
  if (replaced)
    return [item("held", ["Detectors have changed"], counts, "See the likely renames", "#controls")];
  const advice = "They are kept apart. Spell one id one way";
  return alike ? [item("held", ["Ids look alike"], alike.join(" and "), advice, "#controls")] : [];
}

const at = ({ intersection }) => addressOf({ intersection });

function anomalies({ anomalies }, since) {
  const items = anomalies.slice(0, LISTED_ANOMALIES).map((one) => {
    const where = one.intersection === null ? "The whole site" : placeName(one.intersection);
    const head = [highOrLow(one), since(one.began_at)];
    return item("anomaly", head, where, text(`At first, ${howFarOff(one)}`), at(one));
  });
  const more = anomalies.length - items.length;
  const rest = element("a.row", { href: "#log?topic=anomalies" }, `${count(more)} more in the log`);
  return more ? [...items, rest] : items;
}

function faults({ faults, fault_counts }, since) {
  const total = Object.values(fault_counts).reduce((sum, number) => sum + number, 0);
  // A cabinet that fails takes all its detectors with it.
  const cabinets = Map.groupBy(faults, ({ fault, intersection }) => `${fault} ${intersection}`);
  if (total > faults.length || cabinets.size > LISTED_FAULTS) {
    const kinds = Object.entries(fault_counts).map(
      ([fault, n]) => `${count(n)} ${faultName({ fault })}`,
    );
    const title = plural(total, "detector");
    return [item("fault", ["Detector faults"], title, kinds.join(" · "), "#log?topic=faults")];
  }
  return [...cabinets.values()].toReversed().map(([fault, ...others]) => {
    const head = [`Detector${others.length ? "s" : ""} ${faultName(fault)}`, since(fault.since)];
    const which = others.length ? `${others.length + 1} approaches` : capital(wayName(fault));
    return item("fault", head, placeName(fault.intersection), which, at(fault));
  });
}

function item(kind, [what, when], title, detail, href) {
  const head = element("span.kind", what, when && element("time", when));
  const lines = element("span.lines", head, text(title), element("small", detail));
  return element(`a.alert.${kind}`, { href }, element(`i.sign.${kind}`), lines);
}

/** No news is good news only while readings are coming. */
function quiet({ past, scene, moment, failure }) {
  if (failure) return note("Not known.");
  if (moment?.watched === false) return note("Nothing was being watched then.");
  const known = scene.network.mode !== "no_data" && (past || isCurrent() || site.status.finished);
  if (!known) return note("Not known without current readings.");
  return site.status.shows_incidents
    ? element("p.clear", element("i.sign.over"), "All clear")
    : note("Nothing to report. Incidents cannot be seen in this feed.");
}
