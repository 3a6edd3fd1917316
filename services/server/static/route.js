// Where the operator is. It lives in the address, so Back works and a view can be sent to others.

import { redraw } from "./site.js";

const VIEWS = ["wall", "modes", "log", "controls"];

/** `view`, and of `zone`, `intersection`, `at` (epoch seconds) and others, those that are given. */
export function route() {
  const [view, parameters] = location.hash.slice(1).split("?");
  const given = Object.fromEntries(new URLSearchParams(parameters));
  const at = /^\d{1,10}$/.test(given.at) ? Number(given.at) : undefined;
  return { ...given, at, view: VIEWS.includes(view) ? view : VIEWS[0] };
}

export function address({ view = "wall", ...parameters }) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? null) !== null);
  return `#${view}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

/** Of a zone or an intersection on the wall, at the time that is shown. */
export function addressOf(focus) {
  return address({ ...focus, at: route().at });
}

export function addressOfScope(scope) {
  return addressOf(scope === "network" ? {} : { zone: scope });
}

/** Change the address without adding to the browser's history. */
export function amend(changes) {
  location.replace(address({ ...route(), ...changes }));
  redraw();
}
