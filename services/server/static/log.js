// Everything that has happened, the latest first. Each line opens the wall at its place and time.

import { Resource, query } from "./api.js";
import { byId, element, note, show, text } from "./dom.js";
import { amount, capital, clock, day, figure, moment, plural, seconds } from "./format.js";
import { badge, label, nameOf } from "./mode.js";
import { address, amend } from "./route.js";
import { placeName, scopeName, site, wayName } from "./site.js";
import { whyAdvised } from "./wall/plans.js";
import { faultName, highOrLow, howFarOff, whyUnusual } from "./wall/rows.js";

const PAGE = 100;
const POLL_MS = 2000;
const TOPICS = {
  modes: "Mode changes",
  incidents: "Incidents",
  anomalies: "Anomalies",
  unusual: "Unusual modes",
  faults: "Detector faults",
  plans: "Plan advice",
  learning: "Learning and site",
};

const events = new Resource();

const sign = (kind) => element(`i.sign.${kind}`);
const named = (id) => id && { name: nameOf(id) };
const ways = (e) => (e.approaches ? plural(e.approaches.length, "detector") : wayName(e));

/** By type: what happened, and its detail. */
const WORDS = {
  mode_changed: (e) => [
    [e.previous && [badge(e.previous), "→"], label(e.mode, e.name)],
    [e.advisory && `Advised ${e.advisory.plan}`, ...(e.drivers ?? []).map(driver)]
      .filter(Boolean)
      .join(" · "),
  ],
  plan_advised: (e) => [e.plan ? ["Advised", text(e.plan)] : "No plan advised", capital(whyAdvised(e))],
  incident_started: (e) => [
    [sign("incident"), "Incident"],
    `${wayName(e)}, ${amount(e.value)}, since ${clock(e.began_at)}`,
  ],
  incident_ended: (e) => [[sign("over"), "Incident over"], wayName(e)],
  anomaly_started: (e) => [[sign("anomaly"), highOrLow(e)], howFarOff(e)],
  anomaly_ended: (e) => [[sign("over"), "Anomaly closed"], `it began ${moment(e.began_at, e.time)}`],
  unusual_started: (e) => [
    [sign("unusual"), "Unusual", label(e.mode, e.name)],
    whyUnusual({ ...e, previous: named(e.previous), usual: named(e.usual) }),
  ],
  unusual_ended: (e) => [[sign("over"), "No longer unusual"], e.name],
  detector_fault: (e) => [[sign("fault"), `Detector ${faultName(e)}`], ways(e)],
  detector_recovered: (e) => [[sign("over"), `Detector ${e.retired ? "retired" : "recovered"}`], ways(e)],
  library_changed: (e) => [`Library ${e.library}`, plural(Object.keys(e.modes).length, "mode")],
  zoning_changed: (e) => [`Zoning ${e.zoning}`, plural(e.zones.length, "zone")],
  site_changed: (e) => ["Site changed", e.summary],
  zone_ended: () => ["Zone ended", ""],
};

function driver(one) {
  const change = `${figure(one.before, one.measure)} → ${amount(one.after, one.measure)}`;
  return `${placeName(one.intersection)}, ${wayName(one)}: ${change}`;
}

export function startLog() {
  byId("log-place").addEventListener("change", ({ target }) => {
    amend({ zone: null, intersection: null, before: null, ...JSON.parse(target.value) });
  });
  byId("log-date").addEventListener("change", ({ target }) => {
    if (target.validity.valid) amend({ date: target.value || null, before: null });
  });
}

let offered = null;

function drawFilters({ zone, intersection, date }) {
  const { status, mapView } = site;
  const chosen = JSON.stringify(intersection ? { intersection } : { zone });
  const key = JSON.stringify([chosen, status.zone_names, mapView?.layout]);
  if (key !== offered) {
    const places = (mapView?.intersections ?? []).toSorted((a, b) => a.name.localeCompare(b.name));
    const options = new Map([
      ["{}", "Anywhere"],
      ...Object.keys(status.zone_names).map((id) => [
        JSON.stringify({ zone: id }),
        `${id} ${scopeName(id)}`,
      ]),
      ...places.map(({ id, name }) => [JSON.stringify({ intersection: id }), name]),
    ]);
    if (!options.has(chosen)) options.set(chosen, intersection ?? zone);
    show(
      "log-place",
      [...options].map(([value, name]) => element("option", { value }, name)),
    );
    [byId("log-place").value, offered] = [chosen, key];
  }
  if (document.activeElement !== byId("log-date")) byId("log-date").value = date ?? "";
}

export function drawLog(here) {
  const topic = Object.hasOwn(TOPICS, here.topic) ? here.topic : undefined;
  const before = /^\d{1,15}$/.test(here.before) ? here.before : undefined;
  const date = /^\d{4}-\d\d-\d\d$/.test(here.date) ? here.date : undefined;
  const { zone, intersection } = here;
  const narrowed = { view: "log", zone, intersection, date };
  drawFilters(narrowed);
  const chip = (one, words) =>
    element(
      "a",
      { href: address({ ...narrowed, topic: one }), "aria-current": one === topic },
      words,
    );
  show(
    "topics",
    chip(undefined, "All traffic"),
    Object.entries(TOPICS).map((pair) => chip(...pair)),
  );
  const entries = events.want(
    query("events", { topic, scope: intersection, zone, date, before, limit: PAGE }),
    !before && Math.floor(Date.now() / POLL_MS),
  );
  if (!entries) return show("entries", note(events.error ?? "Loading…"));
  const older = address({ ...narrowed, topic, before: entries.at(-1)?.sequence });
  show(
    "entries",
    topic === "faults" && !(before || zone || intersection || date) && openFaults(site.status),
    [...Map.groupBy(entries, ({ time }) => day(time))].map(([date, own]) => [
      element("h2", date),
      own.map(line),
    ]),
    !entries.length && note(`Nothing of this kind has happened${zone || intersection || date ? " there and then" : ""}.`),
    entries.length === PAGE && element("a.button", { href: older }, "Older"),
  );
}

function openFaults({ faults }) {
  const row = (fault) =>
    element(
      "div.row.entry",
      sign("fault"),
      element(
        "a.what",
        { href: address({ intersection: fault.intersection }) },
        text(placeName(fault.intersection)),
      ),
      text(capital(wayName(fault))),
      element("small", `${capital(faultName(fault))} since ${moment(fault.since)}`),
    );
  return faults.length > 0 && [element("h2", "Faulty now"), faults.toReversed().map(row)];
}

function line(event) {
  const { level, scope, time } = event;
  const [what, detail] = WORDS[event.type]?.(event) ?? [event.type, ""];
  const where = level === "intersection" ? placeName(scope) : scopeName(scope);
  const href = address({ [level]: level === "network" ? null : scope, at: seconds(time) });
  return element(
    "a.row.entry",
    { href },
    element("time", clock(time)),
    text(level === "zone" && scope in site.status.zone_names ? `${scope} ${where}` : where),
    element("span.what", what),
    element("small", text(detail)),
  );
}
