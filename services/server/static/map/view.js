// The street map. Each layer is painted again only when what it shows has changed.

import { byId, element, show, text } from "../dom.js";
import { amount, capital } from "../format.js";
import { NO_MODE, colourOf } from "../mode.js";
import { addressOf } from "../route.js";
import { site, verdictIn, wayName, wayOf } from "../site.js";
import { theme } from "../theme.js";
import { Camera } from "./camera.js";
import { steer } from "./gestures.js";
import { Glide } from "./glide.js";
import { drawGround } from "./ground.js";
import { key, pins } from "./pins.js";
import { drawTraffic } from "./traffic.js";

const NEAR_PX = 18; // of an intersection, a pointer is on it
const AROUND_BLOCKS = 3.5; // are shown across, around one intersection
const GLIDES_FROM = 1000; // roads: a smaller map is painted afresh within a frame

const camera = new Camera();
const glide = new Glide([byId("ground"), byId("traffic")], camera, () => {
  painted.ground = painted.traffic = null;
  drawMap(view);
});
const painted = {};
let view = null;
let outlines = [];
let pointer = null;
let frame = null;

export function startMap() {
  const repaint = () => view && drawMap(view);
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    Object.assign(camera, { width: contentRect.width, height: contentRect.height });
    if (!camera.moved) painted.aim = null;
    repaint();
  }).observe(byId("traffic"));
  steer(byId("traffic"), camera, {
    moved() {
      if (site.mapView?.roads.length >= GLIDES_FROM) glide.move();
      repaint();
    },
    fit: () => site.mapView && aim({}),
    hover(point) {
      pointer = point;
      drawTip();
    },
    pick(point) {
      const focus = under(point);
      location.hash = addressOf(focus.place ? { intersection: focus.place.id } : focus);
    },
  });
  byId("layer").addEventListener("click", ({ target }) => {
    target.ariaPressed = target.ariaPressed !== "true";
    repaint();
  });
}

export function drawMap(latest) {
  view = latest;
  frame ??= requestAnimationFrame(() => {
    frame = null;
    if (site.mapView?.areas.length && camera.width) paint(site.mapView);
  });
}

/** Whether any of `parts` differs from what it was at the last call with this name. */
function changed(name, ...parts) {
  const before = painted[name];
  painted[name] = parts;
  return !before || parts.some((part, n) => part !== before[n]);
}

function paint(mapView) {
  if (changed("aim", view.zone, view.place?.id)) aim(view);
  byId("layer").hidden = !mapView.communities.length;
  const communities =
    byId("layer").ariaPressed === "true" && mapView.communities.length > 0 && mapView.communities;
  if (glide.moving) glide.draw();
  else paintLayers(mapView, communities);
  show("pins", pins(camera, view, communities));
  show("map-key", key(camera));
  drawTip();
}

function paintLayers(mapView, communities) {
  const { scene, moment, place } = view;
  const areas = communities ? communities.map(plainArea) : mapView.areas.map(zoneArea);
  const look = [mapView, camera.pose, theme()];
  if (changed("ground", ...look, areas.map((a) => [a.id, a.colour, a.faint, a.hatched]).join())) {
    outlines = drawGround(byId("ground"), camera, mapView, areas).map((path, n) => [
      areas[n].zone,
      path,
    ]);
  }
  const blocked = new Set(scene.incidents.map((incident) => wayOf(incident)?.column));
  if (changed("traffic", ...look, moment, place, [...blocked].join())) {
    const traffic = { ...moment, measure: site.status.measure, blocked, place };
    drawTraffic(byId("traffic"), camera, mapView, traffic);
    byId("map").dataset.drawn = moment?.time ?? "";
  }
  glide.painted();
}

/** Communities take no colour, since on this page a colour means a mode. */
function plainArea({ id, rings }) {
  return { id, rings, colour: colourOf("learning") };
}

function zoneArea({ id, rings }) {
  const { scene, zone } = view;
  const mode = verdictIn(scene, id)?.mode ?? "no_data";
  const hatched = mode in NO_MODE && mode !== "learning";
  const own = id === "network" ? null : id;
  return {
    id,
    rings,
    zone: own,
    colour: colourOf(mode),
    hatched,
    faint: Boolean(zone) && zone !== id,
  };
}

function aim({ zone, place }) {
  const { areas, block_m } = site.mapView;
  const own = areas.filter(({ id }) => id === zone);
  const lines = place?.position
    ? [place.position]
    : (own.length ? own : areas).flatMap(({ rings }) => rings);
  camera.aim(lines, AROUND_BLOCKS * block_m);
}

/** The intersection at a point of the screen; else its zone; else nothing. */
function under([x, y]) {
  const [east, north] = camera.toGround(x, y);
  let [place, reach_m] = [null, Math.min(NEAR_PX / camera.scale, (site.mapView?.block_m ?? 0) / 3)];
  for (const one of site.mapView?.intersections ?? []) {
    const far_m = one.position
      ? Math.hypot(one.position[0] - east, one.position[1] - north)
      : Infinity;
    if (far_m < reach_m) [place, reach_m] = [one, far_m];
  }
  if (place) return { place };
  const pen = byId("ground").getContext("2d");
  const inside = ([, path]) =>
    pen.isPointInPath(path, x * devicePixelRatio, y * devicePixelRatio, "evenodd");
  return { zone: outlines.find(inside)?.[0] };
}

function drawTip() {
  const { place, zone } = pointer ? under(pointer) : {};
  const tip = byId("tip");
  byId("traffic").style.cursor = place || (zone && zone !== view.zone) ? "pointer" : "";
  tip.hidden = !place;
  if (!place) return;
  const row = (way) => {
    const name = capital(wayName({ intersection: place.id, approach: way.name }));
    return element(
      "p",
      text(name),
      element("span.figure", amount(view.moment?.values[way.column])),
    );
  };
  show("tip", element("b", text(place.name)), place.ways.map(row));
  const [x, y] = pointer;
  tip.style.left = `${x + (x > camera.width / 2 ? -tip.offsetWidth - 14 : 14)}px`;
  tip.style.top = `${Math.min(y + 14, camera.height - tip.offsetHeight - 4)}px`;
}
