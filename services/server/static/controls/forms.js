// For each edit that needs more than a click: what it means, and what it must be told.

import { request } from "../api.js";
import { element, note } from "../dom.js";
import { clock, dayAndClock, isoDate, plural } from "../format.js";
import { nameOf } from "../mode.js";
import { placeName, scopeName, site, wayName } from "../site.js";
import { difference } from "./difference.js";

const HOUR_MS = 3_600_000;
const MUTED_MS = 7 * 24 * HOUR_MS;
const MAX_NAME = 80;

const field = (words, control) => element("label", words, control);
const input = (type, name, value, more) =>
  element("input", { type, name, value, required: "", ...more });
const words = (name, value) =>
  input("text", name, value, { maxlength: MAX_NAME, autocomplete: "off" });
const called = (mode) => `${mode} ${nameOf(mode)}`;

/** Some time from the latest reading, on the site's clock. */
function time(name, ahead_ms) {
  const at = Date.parse(site.status.time ?? new Date()) + ahead_ms;
  return input("datetime-local", name, `${isoDate(at)}T${clock(at)}`);
}

function siblings(mode) {
  const scope = (id) => id.replace(/[A-Z]\d+$/, "");
  const others = site.status.modes
    .filter(({ level }) => level !== "intersection")
    .map(({ id }) => id);
  return others.filter((id) => id !== mode && scope(id) === scope(mode));
}

/** A choice among the versions before the last, with what going back to it would change. */
function earlier(kind, versions, times) {
  const made = (time) => (time ? `, of ${dayAndClock(time)}` : "");
  const options = versions
    .slice(0, -1)
    .toReversed()
    .map((version) => element("option", { value: version }, `${version}${made(times[version])}`));
  const [choice, preview] = [
    element("select", { name: "version" }, options),
    element("div.preview"),
  ];
  async function compare() {
    const { value } = choice;
    preview.replaceChildren(note("Comparing…"));
    const shown = await request(`${kind}/${value}/difference`).then(difference, (error) =>
      note(error.message),
    );
    if (choice.value === value) preview.replaceChildren(element("div", shown));
  }
  choice.addEventListener("change", compare);
  compare();
  return {
    fields: [field("Version", choice), preview],
    read: ({ version }) => ({ version: Number(version) }),
  };
}

function upload(path, method) {
  const make = ({ file }) => ({ path, method, file });
  return { fields: field("File", input("file", "file")), make };
}

/** The place of a mark. `where` is a field of the edit, a zone's id, or empty. */
function marked(where, ids) {
  const typed = { intersections: ids.split(/\s*,\s*/), corridor: ids };
  if (!(where in typed)) return where ? { zone: where } : {};
  if (!ids) throw new Error(`name the ${where}, or choose another place`);
  return { [where]: typed[where] };
}

export const FORMS = {
  rename: ({ mode, name = nameOf(mode) }) => ({
    title: `Rename ${mode}`,
    meaning: "It keeps this name through refits, for as long as it keeps its id.",
    fields: field("Name", words("name", name)),
    verb: "Rename",
  }),
  rename_zone: ({ zone }) => ({
    title: `Rename ${zone}`,
    meaning: "It keeps this name through new zonings, for as long as it keeps its id.",
    fields: field("Name", words("name", scopeName(zone))),
    verb: "Rename",
  }),
  merge: ({ mode }) => ({
    title: `Merge ${called(mode)}`,
    meaning: "Its traffic is announced as the other mode from now on. Controls can take this back.",
    fields: field(
      "Into",
      element(
        "select",
        { name: "into" },
        siblings(mode).map((id) => element("option", { value: id }, called(id))),
      ),
    ),
    verb: "Merge",
  }),
  retire: ({ mode }) => ({
    title: `Retire ${called(mode)}`,
    meaning:
      "It is never announced again: its traffic takes another mode, or is unknown. Controls can take this back.",
    verb: "Retire",
  }),
  attach_plan: ({ mode }, { plans }) => ({
    title: `Signal plan for ${called(mode)}`,
    meaning:
      "Each change to this mode carries the plan as advice. Modewatch switches no signal itself.",
    fields: [
      field("Plan", words("plan", plans[mode]?.plan)),
      field(
        "Minutes from the mode's start; leave it empty for as long as the mode lasts",
        input("number", "minutes", plans[mode]?.lasts === false ? plans[mode].valid_s / 60 : "", {
          min: 1,
          max: 1440,
          required: null,
        }),
      ),
    ],
    read: ({ plan, minutes }) => (minutes ? { plan, valid_s: 60 * minutes } : { plan }),
    verb: "Attach",
  }),
  exclude: () => ({
    title: "Exclude a period from learning",
    meaning: `For roadworks, a festival or a storm, past or to come. Times are in ${site.status.timezone}.`,
    fields: [field("From", time("start", -HOUR_MS)), field("Until", time("end", 0))],
    verb: "Exclude",
  }),
  mark: () => ({
    title: "Mark a change",
    meaning: `Such as a retiming. Reports then compare the two weeks on each side. The time is in ${site.status.timezone}.`,
    fields: [
      field("Name", words("name", "")),
      field("When", time("time", 0)),
      field(
        "Where",
        element(
          "select",
          { name: "where" },
          element("option", { value: "intersections" }, "The intersections below"),
          element("option", { value: "corridor" }, "The corridor below"),
          Object.entries(site.status.zone_names).map(([value, name]) =>
            element("option", { value }, `${value} ${name}`),
          ),
          element("option", { value: "" }, "The whole site"),
        ),
      ),
      field(
        "Ids with commas between them; for a corridor, its street or the ids of its ends",
        input("text", "ids", "", { required: null, autocomplete: "off" }),
      ),
    ],
    read: ({ name, time, where, ids }) => ({ name, time, ...marked(where, ids.trim()) }),
    verb: "Mark",
  }),
  mute: (detector) => ({
    title: `Mute ${placeName(detector.intersection)}, ${wayName(detector)}`,
    meaning: `Its readings are ignored, and it raises no alarm. The time is in ${site.status.timezone}.`,
    fields: field("Until", time("until", MUTED_MS)),
    verb: "Mute",
  }),
  rename_detector: ({ intersection, approach }) => ({
    title: `Change the id of ${placeName(intersection)}, ${wayName({ intersection, approach })}`,
    meaning: "Its history and modes carry over. Readings by its old id still count for it.",
    fields: [
      field("Intersection", input("text", "new_intersection", intersection)),
      field("Approach", input("text", "new_approach", approach)),
    ],
    make: (ids) => ({ action: "rename_detectors", renames: [{ intersection, approach, ...ids }] }),
    verb: "Change",
  }),
  rename_detectors: ({ renames }) => ({
    title: `Rename ${plural(renames.length, "detector")}`,
    meaning: "Each is joined for good with what its new id has sent. History and modes carry over.",
    verb: "Rename",
  }),
  retire_detector: (detector) => ({
    title: `Retire ${placeName(detector.intersection)}, ${wayName(detector)}`,
    meaning: "It is no longer used or expected. Its history stays, and Controls can take this back.",
    verb: "Retire",
  }),
  set_site: () => {
    const { site: name, timezone, tick_s, lateness_s } = site.status;
    const was = { name, timezone, tick_s, lateness_s };
    const optional = { required: null };
    return {
      title: "The site's settings",
      meaning: "The modes keep their ids. Another tick converts the history, which takes a while.",
      fields: [
        field("Name", input("text", "name", name, { ...optional, maxlength: MAX_NAME })),
        field("Time zone", words("timezone", timezone)),
        field("Tick, in seconds", input("number", "tick_s", tick_s, { ...optional, min: 10 })),
        field("Wait for late readings, in seconds", input("number", "lateness_s", lateness_s)),
      ],
      read: (values) =>
        Object.fromEntries(Object.entries(values).filter(([key, v]) => v && v !== `${was[key]}`)),
      verb: "Save",
    };
  },
  network: () => ({
    title: "Replace the road network",
    meaning: "SUMO, GraphML, GeoJSON or a CSV of links. Zones are drawn again, unless pinned.",
    ...upload("network", "PUT"),
    verb: "Replace",
  }),
  history: () => ({
    title: "Learn from more history",
    meaning: "A feed in the form that this site has been given before. Nothing is announced for it.",
    ...upload("history", "POST"),
    verb: "Learn",
  }),
  rollback_modes: (_, { libraries, library_times }) => ({
    title: "Go back to an earlier library",
    meaning: "The next refit would undo this, so new libraries are held for approval from then on.",
    ...earlier("libraries", libraries, library_times),
    verb: "Roll back",
  }),
  rollback_zones: (_, { zonings, zoning_times }) => ({
    title: "Go back to an earlier zoning",
    meaning: "The next daily partition would undo this, so the zoning is pinned.",
    ...earlier("zonings", zonings, zoning_times),
    verb: "Roll back",
  }),
};
