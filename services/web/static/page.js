// The live page: draw each status, and say plainly whenever it is not the present.

import { follow } from "./connection.js";
import { element, show } from "./dom.js";
import { clock, day } from "./format.js";
import { badge, nameOf, painted } from "./modes.js";
import { facts, forecast, intersectionTable, modeTable, readingCounts, zoneTable } from "./panels.js";
import { timeline } from "./timeline.js";
import { transitionMatrix } from "./transitions.js";

const STATES = {
  live: { name: "Live", heading: "Network mode" },
  waiting: { name: "Waiting for readings", heading: "Network mode" },
  stale: {
    name: "Feed silent",
    heading: "Network mode",
    notice: "Readings have stopped arriving. The service is running, so check the feed.",
  },
  finished: {
    name: "Replay finished",
    heading: "Network mode at the end",
    notice: "The replay has reached the end of its recording. This is how it ended.",
  },
  disconnected: {
    name: "Disconnected",
    heading: "Last known mode",
    notice: "The service cannot be reached, so nothing here is current. Reconnecting…",
  },
};

let latest = null;

function stateOf(status, connected) {
  if (status?.finished) return "finished"; // stays true after the replay's process has gone
  if (!connected) return "disconnected";
  if (!status.time) return "waiting";
  return status.stale ? "stale" : "live";
}

function drawState(state) {
  const { name, heading, notice } = STATES[state];
  document.body.dataset.state = state;
  show("state", name);
  show("now-title", heading);
  show("notice", notice ?? "");
  document.getElementById("notice").hidden = !notice;
  const headline = state === "live" ? nameOf(latest.network.mode, latest.network.name) : name;
  document.title = `${headline} · Modewatch`;
}

function drawStatus(status) {
  const { network, time, timezone } = status;
  document.querySelector("main").hidden = false;
  if (time) show("clock", `${day(time, timezone)} · ${timezone}`, element("b", clock(time, timezone)));
  else show("clock");
  painted(document.getElementById("now"), network.mode);
  show("mode", badge(network.mode), element("bdi", nameOf(network.mode, network.name)));
  show("facts", facts(status));
  show("forecast", forecast(status));
  show("timeline", timeline(status));
  show("modes", modeTable(status));
  show("transitions", transitionMatrix(status));
  show("intersections", intersectionTable(status));
  show("zones", zoneTable(status));
  document.getElementById("districts").hidden = !status.zones.length;
  show("readings", readingCounts(status));
}

follow("api/v1/stream", {
  onStatus(status) {
    latest = status;
    drawStatus(status);
    drawState(stateOf(status, true));
  },
  onLost() {
    drawState(stateOf(latest, false));
  },
});
