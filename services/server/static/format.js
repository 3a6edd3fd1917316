// Numbers and times as people read them. Times are in the site's zone, not the browser's.

import { site } from "./site.js";

const UNITS = { queue_m: " m", queue_veh: " veh", count: " veh", occupancy: "%", speed: " km/h" };

const formats = new Map();

function local(time, options, language = "en-GB") {
  const all = { timeZone: site.status.timezone, hourCycle: "h23", ...options };
  const key = JSON.stringify([language, all]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(language, all));
  return formats.get(key).format(new Date(time));
}

export const seconds = (time) => Date.parse(time) / 1000;
export const clock = (time) => local(time, { hour: "2-digit", minute: "2-digit" });
export const weekday = (time) => local(time, { weekday: "long" });
export const isoDate = (time) => local(time, { dateStyle: "short" }, "sv-SE");

export function day(time) {
  return local(time, { weekday: "short", day: "numeric", month: "short", year: "numeric" });
}

export const dayAndClock = (time) => `${day(time)} ${clock(time)}`;

/** The clock time, with its date unless that is the date of `now`. */
export function moment(time, now = site.status.time) {
  if (now && day(time) === day(now)) return clock(time);
  return `${local(time, { day: "numeric", month: "short" })} ${clock(time)}`;
}

export function duration(length_s) {
  if (length_s < 59.5) return `${Math.max(0, Math.round(length_s))} s`;
  const minutes = Math.round(length_s / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${count(Math.floor(hours / 24))} days`;
  if (hours === 0) return `${minutes} min`;
  return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
}

export const percent = (share) => `${Math.round(100 * share)}%`;
/** A probability is never shown as a certainty. */
export const chance = (probability) => (probability >= 0.995 ? ">99%" : percent(probability));
export const count = (number) => number.toLocaleString("en-GB");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (words) => words.charAt(0).toUpperCase() + words.slice(1);

export function figure(value, measure = null) {
  if ((value ?? null) === null) return "–";
  const fine = Math.abs(value) < 10 && !["queue_m", "count"].includes(measure ?? site.status.measure);
  return fine ? value.toFixed(1) : count(Math.round(value));
}

/** Whether it is a queue that controllers' logs imply. */
export function estimated(measure = null) {
  return site.status.estimated && (measure ?? site.status.measure).startsWith("queue");
}

/** A value in the site's measure, or in another, which is then named. */
export function amount(value, measure = null) {
  const unit = measure ? `${UNITS[measure]} ${measure.split("_")[0]}` : UNITS[site.status.measure];
  if ((value ?? null) === null) return figure(value);
  return (estimated(measure) ? "≈" : "") + figure(value, measure) + unit;
}
