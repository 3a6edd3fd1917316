// What operators have decided, each with the way to take it back; and the log of every edit.

import { Resource } from "../api.js";
import { element, note, show, table, text } from "../dom.js";
import { capital, clock, count, day, duration } from "../format.js";
import { badge, label } from "../mode.js";
import { placeName, site, wayName } from "../site.js";
import { twoLines } from "../wall/rows.js";
import { difference } from "./difference.js";
import { controls, editButton, editsVersion } from "./editing.js";

const log = new Resource();

const when = (time) => `${day(time)} ${clock(time)}`;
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
    when(time),
    text(by),
    element("bdi.whole", summary),
  ]);
  const readings = Object.entries(site.status.readings).map(
    ([outcome, n]) => `${count(n)} ${outcome}`,
  );
  show(
    "controls-view",
    !decided.may_edit && element("p.wide.read-only", "This screen's token can read, but not edit."),
    decided.waiting && proposal(decided.waiting),
    panel("section", "Learning", null, learning(decided)),
    panel(
      "section",
      "Modes",
      element("a.aside", { href: "#modes" }, "Edit on their cards"),
      modes(decided),
      "No plan is attached, and no mode is merged or retired.",
    ),
    panel("section", "Zones", null, zones(), "There are no zones."),
    panel(
      "section",
      "Excluded from learning",
      editButton("Exclude a period", "exclude"),
      excluded(decided),
      "No period is excluded.",
    ),
    panel(
      "section",
      "Muted detectors",
      null,
      muted(decided),
      "None. To mute one, open its intersection on the wall.",
    ),
    panel("section", "States of intersections", null, states(), "None has been learned yet."),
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

function learning({ hold, pinned, libraries, zonings }) {
  const version = (kind, versions, action, ...more) =>
    versions.length > 0 &&
    row(
      twoLines(
        `${kind} ${versions.at(-1)}`,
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
    version("Library", libraries, "rollback_modes"),
    version(
      pinned ? "Pinned zoning" : "Zoning",
      zonings,
      "rollback_zones",
      pinned ? editButton("Unpin", "unpin_zones") : editButton("Pin", "pin_zones"),
    ),
  ];
}

function modes({ plans, merged, retired }) {
  const restore = (mode, what) =>
    row(twoLines(mode, what), editButton("Restore", "restore", { mode }));
  return [
    ...Object.entries(plans).map(([mode, { plan, valid_s, lasts }]) =>
      row(
        badge(mode),
        twoLines(plan, `Advised for ${lasts ? "the whole mode" : duration(valid_s)}`),
        editButton("Detach", "detach_plan", { mode }),
      ),
    ),
    ...Object.entries(merged).map(([mode, into]) => restore(mode, `Merged into ${into}`)),
    ...retired.map((mode) => restore(mode, "Retired")),
  ];
}

function zones() {
  return Object.entries(site.status.zone_names).map(([zone, name]) =>
    row(
      element("b", zone),
      element("span.lines", text(name)),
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
      twoLines(when(period.start), `until ${when(period.end)}`),
      editButton("Include", "include", period),
    ),
  );
}

function muted({ muted }) {
  return muted.map(({ until, ...detector }) =>
    row(
      twoLines(
        placeName(detector.intersection),
        `${capital(wayName(detector))}, until ${when(until)}`,
      ),
      editButton("Unmute", "unmute", detector),
    ),
  );
}
