// The network's recent modes, a lane for each, so that position says what colour says.

import { element, note, styled } from "./dom.js";
import { MINUTE_MS, clock, moment } from "./format.js";
import { inOrder, label, nameOf, namesOf, painted } from "./modes.js";

const SHORTEST_SPAN_MS = 60 * MINUTE_MS; // or the first minutes would fill the whole width
const LONGEST_SPAN_MS = 24 * 60 * MINUTE_MS;
const MARK_STEPS_MIN = [15, 30, 60, 120, 180]; // every time zone is a multiple of the first from UTC
const MOST_MARKS = 8; // their labels still fit a tablet

export function timeline(status) {
  if (!status.time || !status.timeline.length) return note("Nothing has been announced yet.");
  const zone = status.timezone;
  const end = Date.parse(status.time);
  const known = end - Date.parse(status.timeline[0].start);
  const span = Math.min(Math.max(known, SHORTEST_SPAN_MS), LONGEST_SPAN_MS);
  const position = (time) => Math.max(0, 1 - (end - time) / span);
  const names = namesOf(status);

  function bar(stay) {
    const [from, to] = [Date.parse(stay.start), stay.end ? Date.parse(stay.end) : end];
    const node = painted(element("span.stay"), stay.mode);
    const until = stay.end ? ` to ${moment(to, end, zone)}` : "";
    node.role = "img";
    node.title = `${nameOf(stay.mode, names.get(stay.mode))} from ${moment(from, end, zone)}${until}`;
    return styled(node, { "--from": position(from), "--to": position(to) });
  }

  const ids = inOrder(status.timeline.map((stay) => stay.mode));
  const lanes = ids.flatMap((id) => [
    label(id, names.get(id)),
    element("div.lane", ...status.timeline.filter((stay) => stay.mode === id).map(bar)),
  ]);
  const marks = roundTimes(end - span, end, zone).map((time) =>
    styled(element("span", clock(time, zone)), { "--at": position(time) }),
  );
  const chart = element("div.lanes", ...lanes, element("div.axis", ...marks));
  return styled(chart, { "--lanes": ids.length });
}

/** Times between `start` and `end` that are round on the site's own clock. */
function roundTimes(start, end, zone) {
  const stepMin = MARK_STEPS_MIN.find((step) => (end - start) / MINUTE_MS / step <= MOST_MARKS);
  const finest = MARK_STEPS_MIN[0] * MINUTE_MS;
  const times = [];
  for (let time = Math.ceil(start / finest) * finest; time <= end; time += finest) {
    const [hour, minute] = clock(time, zone).split(":").map(Number);
    if ((60 * hour + minute) % stepMin === 0) times.push(time);
  }
  return times;
}
