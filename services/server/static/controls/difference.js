// What a proposal or a rollback would change.

import { element, note, table, text } from "../dom.js";
import { percent, plural } from "../format.js";
import { placeName } from "../site.js";

const CHANGES = { new: "+ New", gone: "− Gone", changed: "Changed" };
const NAMED_MOVES = 4;

export function difference({ modes, new_zones, ended_zones, moves, ...more }) {
  const rows = modes.map(({ mode, change, name_before, name_after, share_before, share_after }) => [
    CHANGES[change],
    element("b", mode),
    text(beforeAndAfter(name_before, name_after)),
    beforeAndAfter(
      ...[share_before, share_after].map((share) => (share === null ? null : percent(share))),
    ),
  ]);
  const zones = [
    new_zones.length > 0 && `New zones: ${new_zones.join(", ")}`,
    ended_zones.length > 0 && `Zones that end: ${ended_zones.join(", ")}`,
    ...[...Map.groupBy(moves, route)].map(moved),
    ...more.renamed_zones.map((one) => `${one.zone}: ${one.name_before} → ${one.name_after}`),
    ...Object.entries(more.ended_plans).map(
      ([mode, plan]) => `The plan ${plan} of ${mode} is no longer advised`,
    ),
    more.dropped_proposal && `Proposal ${more.dropped_proposal}, which is waiting, is dropped`,
  ].filter(Boolean);
  if (!rows.length && !zones.length) return note("No mode or zone differs notably.");
  const headings = ["Change", "Mode", "Name", "Share of time"];
  return [
    rows.length > 0 && table(headings, rows),
    zones.map((line) => element("p.row.slim", line)),
  ];
}

function beforeAndAfter(before, after) {
  return [...new Set([before, after])].filter((one) => one !== null).join(" → ");
}

function route({ zone_before, zone_after }) {
  return `${zone_before ?? "no zone"} to ${zone_after ?? "no zone"}`;
}

function moved([between, moves]) {
  const names = moves.slice(0, NAMED_MOVES).map(({ node }) => placeName(node));
  return `From ${between}, ${plural(moves.length, "node")}: ${names.join(", ")}${moves.length > NAMED_MOVES ? " …" : ""}`;
}
