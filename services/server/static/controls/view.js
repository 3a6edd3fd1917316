// What operators have decided, each with the way to take it back; and the log of every edit.

import { Resource } from "../api.js";
import { element, note, show, table, text } from "../dom.js";
import { capital, count, dayAndClock, duration } from "../format.js";
import { badge, label } from "../mode.js";
import { placeName, site, wayName } from "../site.js";
import { twoLines } from "../wall/rows.js";
import { difference } from "./difference.js";
import { controls, editButton, editsVersion } from "./editing.js";

const log = new Resource();
const turnover = new Resource();
const MOST_LISTED = 200;

const row = (...children) => element("div.row", children);

function panel(selector, title, action, body, empty) {
  const head = element("header", element("h2", title), action);
  return element(selector, head, body.length ? body : note(empty));
}

export function drawControls() {
  const decided = controls();
  if (!decided) return show("controls-view");
  const edits = log.want("edits", editsVersion()) ?? [];
  const lines = edits.map(({ time, by, summary }) => [
    dayAndClock(time),
    text(by),
    text(summary),
  ]);
  const readings = Object.entries(site.status.readings).map(
    ([outcome, n]) => `${count(n)} ${outcome}`,
  );
  show(
    "controls-view",
    !decided.may_edit && element("p.wide.read-only", "This screen's token can read, but not edit."),
    decided.waiting && proposal(decided.waiting),
    changedDetectors(),
    panel("section", "Learning", null, learning(decided)),
    panel(
      "section",
      "Modes",
      element("a.aside", { href: "#modes" }, "Edit on their cards"),
      modes(decided),
      "No plan is attached, and no mode is renamed, merged or retired.",
    ),
    panel("section", "Zones", null, zones(decided), "There are no zones."),
    panel(
      "section",
      "Excluded from learning",
      editButton("Exclude a period", "exclude"),
      excluded(decided),
      "No period is excluded.",
    ),
    panel(
      "section",
      "Marked changes",
      editButton("Mark a change", "mark"),
      marks(decided),
      "None. Mark a retiming, and the report compares before with after.",
    ),
    panel(
      "section",
      "Muted and retired detectors",
      null,
      muted(decided),
      "None. To mute or retire one, open its intersection on the wall.",
    ),
    panel("section", "States of intersections", null, states(), "None has been learned yet."),
    panel("section", "Site", editButton("Settings", "set_site"), settings(decided)),
    panel(
      "section.wide",
      "Log of edits",
      null,
      lines.length ? [table(["When", "By", "What"], lines)] : [],
      "Nothing has been edited.",
    ),
    element("p.note.wide", `Readings: ${readings.join(" · ")}`),
  );
}

function proposal({ proposal, difference: changes }) {
  const answers = [
    editButton("Reject", "reject", { proposal }),
    editButton("Approve", "approve", { proposal }, { class: "primary" }),
  ];
  return panel("section.wide.proposal", `Proposal ${proposal} waits for approval`, answers, [
    difference(changes),
  ]);
}

function changedDetectors() {
  const { detectors, layout } = site.status;
  if (!detectors.replaced) return null;
  const found = turnover.want("detectors/changes", detectors, layout, editsVersion());
  if (!found) return null;
  const id = (intersection, approach) => `${intersection} / ${approach}`;
  const likely = (one) =>
    row(
      twoLines(
        `${id(one.intersection, one.approach)} → ${id(one.new_intersection, one.new_approach)}`,
        "Likely the same detector",
      ),
      editButton("Rename", "rename_detectors", { renames: [one] }),
    );
  const vanished = (one) =>
    row(
      twoLines(id(one.intersection, one.approach), "Vanished"),
      editButton("Change id", "rename_detector", one),
      editButton("Retire", "retire_detector", one),
    );
  const appeared = (one) => row(twoLines(id(one.intersection, one.approach), "Appeared"));
  const { renames } = found;
  const all = renames.length > 1 && editButton("Rename all", "rename_detectors", { renames });
  const lists = [[renames, likely], [found.vanished, vanished], [found.appeared, appeared]];
  const rows = lists.flatMap(([own, make]) => own.slice(0, MOST_LISTED).map(make));
  return panel("section.wide.proposal", "Detectors that have changed", all, rows, "None.");
}

function settings({ may_edit }) {
  const { timezone, tick_s, lateness_s } = site.status;
  const tick = tick_s ? `A tick of ${duration(tick_s)}` : "No tick yet";
  return [
    row(twoLines(timezone, `${tick}, and a wait of ${duration(lateness_s)} for late readings`)),
    element(
      "div.chips",
      editButton("Learn from a file", "history"),
      editButton("Replace the network", "network"),
      may_edit && element("a.button", { href: "api/v1/backup", download: "" }, "Download a backup"),
    ),
  ];
}

function learning({ hold, pinned, libraries, zonings, library_times, zoning_times }) {
  const version = (kind, versions, times, action, ...more) =>
    versions.length > 0 &&
    row(
      twoLines(
        `${kind} ${versions.at(-1)}`,
        times[versions.at(-1)] && `${dayAndClock(times[versions.at(-1)])} · `,
        versions.length > 1 ? `${count(versions.length - 1)} earlier kept` : "The first",
      ),
      more,
      versions.length > 1 && editButton("Roll back", action),
    );
  return [
    row(
      twoLines(
        "New libraries and zonings",
        hold ? "Wait for approval" : "Come into force by themselves",
      ),
      hold ? editButton("Stop holding", "release") : editButton("Hold for approval", "hold"),
    ),
    version("Library", libraries, library_times, "rollback_modes"),
    version(
      pinned ? "Pinned zoning" : "Zoning",
      zonings,
      zoning_times,
      "rollback_zones",
      pinned ? editButton("Unpin", "unpin_zones") : editButton("Pin", "pin_zones"),
    ),
  ];
}

function modes({ plans, merged, retired, names }) {
  const restore = (mode, what) =>
    row(twoLines(mode, what), editButton("Restore", "restore", { mode }));
  return [
    ...Object.entries(plans).map(([mode, { plan, valid_s, lasts, advised }]) =>
      row(
        badge(mode),
        twoLines(
          plan,
          advised
            ? `Advised for ${lasts ? "the whole mode" : duration(valid_s)}`
            : "Not advised, since this mode is not in use",
        ),
        editButton("Detach", "detach_plan", { mode }),
      ),
    ),
    ...Object.entries(names).map(([mode, name]) =>
      row(
        badge(mode),
        twoLines(name, "Named by an operator"),
        editButton("Take back", "rename", { mode, name: null }),
      ),
    ),
    ...Object.entries(merged).map(([mode, into]) => restore(mode, `Merged into ${into}`)),
    ...retired.map((mode) => restore(mode, "Retired")),
  ];
}

function zones({ zone_names }) {
  return Object.entries(site.status.zone_names).map(([zone, name]) =>
    row(
      element("b", zone),
      element("span.lines", text(name)),
      zone in zone_names && editButton("Take back", "rename_zone", { zone, name: null }),
      editButton("Rename", "rename_zone", { zone }),
    ),
  );
}

function states() {
  const own = site.status.modes.filter(({ level }) => level === "intersection");
  return own.map(({ id }) => row(label(id), editButton("Rename", "rename", { mode: id })));
}

function excluded({ excluded }) {
  return excluded.map((period) =>
    row(
      twoLines(dayAndClock(period.start), `until ${dayAndClock(period.end)}`),
      editButton("Include", "include", period),
    ),
  );
}

function marks({ marks }) {
  return marks
    .toReversed()
    .map(({ name, time, place }) =>
      row(
        twoLines(name, `${dayAndClock(time)} · `, text(place)),
        editButton("Take back", "unmark", { name }),
      ),
    );
}

function muted({ muted, retired_detectors }) {
  const line = (detector, until, button) =>
    row(
      twoLines(placeName(detector.intersection), `${capital(wayName(detector))}, ${until}`),
      button,
    );
  return [
    ...muted.map(({ until, ...one }) =>
      line(one, `until ${dayAndClock(until)}`, editButton("Unmute", "unmute", one)),
    ),
    ...retired_detectors.map((one) =>
      line(one, "retired", editButton("Restore", "restore_detector", one)),
    ),
  ];
}
