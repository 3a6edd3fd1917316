// The wall: one place at one time. By default, the whole network now.

import { Resource, query } from "../api.js";
import { byId, show } from "../dom.js";
import { isoDate, seconds } from "../format.js";
import { drawMap, startMap } from "../map/view.js";
import { placeOf, site, verdictIn } from "../site.js";
import { attention } from "./attention.js";
import { forecast } from "./forecast.js";
import { heaviest, tiles } from "./heaviest.js";
import { approaches } from "./intersection.js";
import { drawNow } from "./now.js";
import { drawScrubber, startScrubber } from "./scrubber.js";
import { drawTimeline } from "./timeline.js";
import { inside, states } from "./zones.js";

const moments = new Resource({ restMs: 500 });
const days = new Resource({ restMs: 500 });

export function startWall() {
  startMap();
  startScrubber();
}

/** Returns the time that it shows, if that is past. */
export function drawWall(here) {
  const view = gather(here);
  const mapped = !site.mapView || site.mapView.areas.length > 0;
  [byId("map").hidden, byId("tiles").hidden] = [!mapped, mapped];
  drawNow(view);
  show("inside", view.place ? approaches(view) : inside(view));
  show("attention", attention(view));
  show("forecast", forecast(view));
  show("states", !view.zone && view.scene.zones.length > 0 && states(view));
  show("heaviest", heaviest(view));
  drawTimeline(view, days.error);
  drawScrubber(view);
  if (mapped) drawMap(view);
  else show("tiles", tiles(view));
  return view.past ? view.scene.time : null;
}

/** All that the panels draw from. It is all of one time, even while another is on its way. */
function gather(here) {
  const { status, mapView } = site;
  const at = here.at < seconds(status.time) ? here.at : null;
  const path = at ? query("moment", { at: new Date(1000 * at).toISOString() }) : "moment";
  const wanted = moments.want(path, at ? status.edits : [status.time, status.stale, status.layout, status.edits]);
  const moment = wanted ?? (at ? moments.data : null);
  const failure = at && moments.path === path && moments.error;
  const scene = failure ? nothingAt(at) : (moment?.scene ?? status);
  const place = placeOf(here.intersection);
  const zones = [...status.zones, ...scene.zones];
  const zone = zones.find(({ scope }) => scope === (place ? place.zone : here.zone))?.scope;
  Object.assign(site.pastZoneNames, moment?.zone_names);
  const scope = zone ?? "network";
  const fits = mapView && moment && sameColumns(moment, mapView);
  return {
    at,
    scene,
    failure,
    missing: missing(here, place, zone),
    past: scene !== status,
    place,
    zone,
    scope,
    moment: fits ? moment : null,
    day: dayOf(place, scope, at ? 1000 * at : status.time && Date.parse(status.time) - 1),
  };
}

/** Newcomers only add columns, but a change of the site may renumber them. */
function sameColumns(moment, mapView) {
  const changes = ({ layout }) => layout.split(".").at(-1);
  return changes(moment) === changes(mapView) && moment.values.length >= mapView.approaches.length;
}

function nothingAt(at) {
  const network = { scope: "network", mode: "no_data", since: null };
  const lists = { zones: [], incidents: [], ended_incidents: [], anomalies: [], unusual: [] };
  const time = new Date(1000 * at).toISOString();
  return { time, network, changes: {}, faults: [], fault_counts: {}, ...lists };
}

/** The place that the address names, if the site has none such at the time that is shown. */
function missing(here, place, zone) {
  if (here.intersection) return site.mapView && !place && `intersection ${here.intersection}`;
  return here.zone && !zone && `zone ${here.zone}`;
}

function dayOf(place, scope, time) {
  const { status } = site;
  if (!time) return null;
  const date = isoDate(time);
  const path = place
    ? query("intersection", { id: place.id, date })
    : query("day", { scope, date });
  const news = [
    Math.floor(seconds(status.time) / (place ? 60 : 300)),
    verdictIn(status, scope)?.since,
    status.incidents.length,
    status.anomalies.length,
    status.finished,
  ];
  return days.want(path, status.library, status.edits, status.layout, date >= isoDate(Date.parse(status.time) - 1) && news);
}
