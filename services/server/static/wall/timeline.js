// The day's modes above those of a usual day.

import { element, note, show } from "../dom.js";
import { capital, clock, day as dayName, isoDate, percent, plural, seconds } from "../format.js";
import { isCurrent } from "../freshness.js";
import { inHindsight, inOrder, label, nameOf, paint, signOf } from "../mode.js";
import { address, route } from "../route.js";
import { placeName, site } from "../site.js";

const DAY_S = 86400;
const MARK_EVERY_H = 2;
const NEEDLE_S = 3900; // of the axis on either side, taken by the needle's own time

/** Where a time lies in a day, from 0 to 1. */
function along(day, time_s) {
  const [start, end] = [seconds(day.start), seconds(day.end)];
  return Math.min(Math.max((time_s - start) / (end - start), 0), 1);
}

/** A strip of stays, each with its id and name where there is room. An open one lasts to `now_s`. */
export function band(day, stays, now_s = Infinity) {
  const parts = stays.map(({ start, end, mode, probability, source }) => {
    const [from, to] = [along(day, seconds(start)), along(day, end ? seconds(end) : now_s)];
    const often = probability ? `, on ${percent(probability)} of days` : "";
    const found = inHindsight({ mode, source }) ? ", found in hindsight" : "";
    const hours = `from ${clock(start)}${end ? ` to ${clock(end)}` : ""}`;
    const title = `${nameOf(mode)} ${hours}${often}${found}`;
    const words = element(
      "span",
      element("b", signOf(mode).replace(/^.*\./, "")),
      element("bdi", nameOf(mode)),
    );
    const place = { "--from": from, "--to": to, title, role: "img", "aria-label": title };
    return element(found ? "span.stay.hindsight" : "span.stay", paint(mode), place, words);
  });
  return element("div.band", parts);
}

export function drawTimeline(view, error) {
  const { day, at, place } = view;
  const now_s = seconds(site.status.time);
  show(
    "day-head",
    site.status.time ? heading(view, now_s) : note("The day's modes will appear here."),
  );
  if (!day) return [show("day-names"), show("timeline", error && note(`This day could not be loaded: ${error}`))];
  const today = isCurrent() && day.date === isoDate(site.status.time);
  const usual = day.usual?.stays ?? [];
  const like = day.usual?.days
    ? `${day.usual.day_type}: ${plural(day.usual.days, "day")} seen`
    : "From other types of day";
  show(
    "day-names",
    element("b", today ? "Today" : "That day"),
    !place && element("span", { title: like }, "Usually"),
  );
  show(
    "timeline",
    element(
      "div.episodes",
      day.episodes.map((episode) => mark(day, episode)),
    ),
    band(day, day.stays, now_s),
    !place &&
      element(
        "div.usual",
        usual.length ? band(day, usual) : note("Known after the first whole day."),
      ),
    element("div.axis", hours(day, at ?? now_s)),
    needle(day, at ?? now_s),
  );
}

function heading({ day, at, place }, now_s) {
  const shown_s = at ?? now_s;
  const first_s = day?.history ? seconds(day.history[0]) : now_s;
  const step = (sign, name, to_s, possible) => {
    const href =
      possible && address({ ...route(), at: to_s < now_s ? Math.max(to_s, first_s + 60) : null });
    return element("a.button", { href, "aria-label": name, title: name }, sign);
  };
  const modes = day
    ? inOrder([...day.stays, ...(day.usual?.stays ?? [])].map(({ mode }) => mode))
    : [];
  return [
    step("‹", "The day before", shown_s - DAY_S, day && first_s < seconds(day.start)),
    step("›", "The day after", shown_s + DAY_S, day && seconds(day.end) <= now_s),
    element("h2", dayName(day?.start ?? 1000 * shown_s), day?.usual?.holiday && ` · ${day.usual.holiday}`),
    element(
      "div.key",
      day?.stays.some(inHindsight) && element("span.hindsight", "In hindsight"),
      modes.map((mode) => label(mode)),
    ),
    at
      ? element("a.button.primary", { href: address({ ...route(), at: null }) }, "Back to now")
      : element("small", place ? "Drag to look back at its states" : "Drag to look back"),
  ];
}

function mark(day, { kind, scope, start }) {
  const where = scope === "network" ? "of the whole site" : `at ${placeName(scope)}`;
  const what = kind === "unusual" ? "Unusual mode" : `${capital(kind)} ${where}`;
  const title = `${what}, ${clock(start)}`;
  return element(`i.sign.${kind}`, { "--at": along(day, seconds(start)), title, role: "img" });
}

function needle(day, time_s) {
  return element(
    "div.needle",
    { "--at": along(day, time_s) },
    element("span", clock(1000 * time_s)),
  );
}

/** By the site's own clock, which skips or repeats an hour on some days. */
function hours(day, needle_s) {
  const marks = [];
  for (let time_s = seconds(day.start); time_s < seconds(day.end); time_s += 1800) {
    const [hour, minute] = clock(1000 * time_s).split(":");
    if (minute !== "00" || hour % MARK_EVERY_H) continue;
    const covered = Math.abs(time_s - needle_s) < NEEDLE_S;
    marks.push(element("span", { "--at": along(day, time_s) }, !covered && `${hour}:00`));
  }
  return marks;
}
