// Numbers and times as people read them. Times are in the site's zone, not the browser's.

export const MINUTE_MS = 60_000;

const formats = new Map();

function inZone(time, timeZone, options) {
  const key = JSON.stringify([timeZone, options]);
  if (!formats.has(key)) {
    formats.set(key, new Intl.DateTimeFormat("en-GB", { timeZone, hourCycle: "h23", ...options }));
  }
  return formats.get(key).format(new Date(time));
}

export function clock(time, zone) {
  return inZone(time, zone, { hour: "2-digit", minute: "2-digit" });
}

export function day(time, zone) {
  return inZone(time, zone, { weekday: "short", day: "numeric", month: "short", year: "numeric" });
}

/** The clock time, with its date unless that is the date of `now`. */
export function moment(time, now, zone) {
  if (day(time, zone) === day(now, zone)) return clock(time, zone);
  return `${inZone(time, zone, { day: "numeric", month: "short" })} ${clock(time, zone)}`;
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)} days`;
  if (hours === 0) return `${minutes} min`;
  return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
}

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

export function count(number) {
  return number.toLocaleString("en-GB");
}
