// Whether what is on the screen is the present, and saying so plainly when it is not.

import { byId, element, show } from "./dom.js";
import { clock, day, duration, plural } from "./format.js";
import { site } from "./site.js";

const LEAST_PATIENCE_S = 60;

const STATES = {
  live: { name: "Live", current: true },
  replay: { name: "Replay", current: true },
  simulation: { name: "Simulation", current: true },
  waiting: { name: "Waiting for readings" },
  behind: {
    name: "Behind",
    notice: "The latest readings are old, so this is not the present. The feed may be catching up.",
  },
  stale: {
    name: "Feed silent",
    notice: "Readings have stopped arriving. The service is running, so check the feed.",
  },
  finished: {
    name: "Replay finished",
    notice: "The replay has reached the end of its recording. This is how it ended.",
  },
  refused: {
    name: "Token refused",
    notice: "The service is running, but refuses this screen's token. Reload the page to sign in.",
  },
  disconnected: {
    name: "Disconnected",
    notice: "The service cannot be reached, so nothing here is current. Reconnecting…",
  },
};

/** Of the latest tick, by the service's clock. Null where the readings keep another time. */
function age_s() {
  const { origin, time } = site.status ?? {};
  return origin === "live" && time ? (Date.now() + site.skewMs - Date.parse(time)) / 1000 : null;
}

export function state() {
  const { status, connected } = site;
  if (status?.finished) return "finished"; // stays true after the replay's process has gone
  if (!connected) return site.refused ? "refused" : "disconnected";
  if (!status.time) return "waiting";
  if (status.stale) return "stale";
  const patience_s = Math.max(LEAST_PATIENCE_S, 2 * (status.tick_s + status.lateness_s));
  return age_s() > patience_s ? "behind" : status.origin;
}

export const isCurrent = () => Boolean(STATES[state()].current);

/** `past` is the time that the operator has gone back to, if any. An incident shows in every view. */
export function drawFreshness(past, onWall) {
  const { status } = site;
  const { name, notice, current } = STATES[state()];
  const looksBack = past && (current || status.finished);
  document.body.dataset.state = looksBack ? "history" : state();
  show("state", looksBack ? "History" : name);
  show("age", !looksBack && age_s() !== null && `Data ${duration(age_s())} old`);
  show("notice", looksBack ? null : notice);
  byId("notice").hidden = looksBack || !notice;
  const time = past ?? status?.time;
  show("clock", time && [`${day(time)} · ${status.timezone}`, element("b", clock(time))]);
  const incidents = current ? status.incidents.length : 0;
  const alarm = element(
    "a",
    { href: "#wall" },
    element("i.sign.incident"),
    `${plural(incidents, "incident")} now`,
  );
  show("elsewhere", incidents > 0 && (past || !onWall) && alarm);
  document.title = `${incidents ? "▲ " : ""}${current ? status.network.name : name} · Modewatch`;
}
