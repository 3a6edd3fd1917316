// The map's lower layer: zones in their modes' colours, roads, and the names of streets.

import { begin, disc, onScreen, trace } from "./canvas.js";
import { drawNames } from "./names.js";

const NAMED_FROM_PX = 55; // of a block

/** `areas` are `{rings, colour, faint, hatched}`. Returns each one's outline on the screen. */
export function drawGround(canvas, camera, mapView, areas) {
  const tools = begin(canvas, camera, mapView);
  const outlines = areas.map((area) => drawArea(tools, camera, area));
  drawRoads(tools, camera, mapView);
  if (!mapView.approaches.some(({ street }) => street))
    canvas.dataset.names = drawNames(tools, camera, mapView);
  else if (tools.block >= NAMED_FROM_PX) drawStreetNames(tools, camera, mapView);
  return outlines;
}

function drawArea({ pen, colour, rem, block }, camera, { rings, colour: fill, faint, hatched }) {
  const outline = new Path2D();
  for (const ring of rings) rounded(outline, onScreen(camera, ring), block / 5);
  pen.save();
  pen.globalAlpha = colour("zone-opacity") * (faint ? 0.4 : 1);
  pen.fillStyle = hatched ? hatching(pen, fill) : fill;
  pen.fill(outline, "evenodd");
  // The rim keeps two neighbours apart even when their modes share a colour.
  const lineWidth = Math.min(Math.max(block / 20, 1), 0.11 * rem);
  Object.assign(pen, { globalAlpha: faint ? 0.3 : 1, strokeStyle: fill, lineWidth });
  pen.stroke(outline);
  pen.restore();
  return outline;
}

/** Long sides stay straight, or a gap would open wherever three outlines meet. */
function rounded(path, corners, radius) {
  const towards = (from, to) => {
    const share = Math.min(radius / Math.hypot(to[0] - from[0], to[1] - from[1]), 0.5);
    return [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])];
  };
  path.moveTo(...towards(corners[0], corners.at(-1)));
  corners.forEach((corner, n) => {
    path.lineTo(...towards(corner, corners.at(n - 1)));
    path.quadraticCurveTo(...corner, ...towards(corner, corners[(n + 1) % corners.length]));
  });
  path.closePath();
}

function hatching(pen, colour) {
  const tile = new OffscreenCanvas(10, 10).getContext("2d");
  tile.fillStyle = colour;
  tile.fillRect(0, 0, 5, 10);
  const pattern = pen.createPattern(tile.canvas, "repeat");
  pattern.setTransform(new DOMMatrix().rotate(45));
  return pattern;
}

function drawRoads({ pen, colour, road, block }, camera, mapView) {
  Object.assign(pen, {
    strokeStyle: colour("road"),
    lineWidth: road,
    lineCap: road > 3 ? "round" : "butt",
  });
  // One path of many thousand lines takes far longer to fill than the same lines in small paths.
  for (const line of mapView.roads) {
    const points = onScreen(camera, line);
    const reach = Math.hypot(points[0][0] - points.at(-1)[0], points[0][1] - points.at(-1)[1]);
    if (!camera.sees(points[0], reach + block)) continue;
    pen.beginPath();
    trace(pen, points);
    pen.stroke();
  }
  if (road < 3) return;
  Object.assign(pen, {
    fillStyle: colour("road"),
    strokeStyle: colour("junction"),
    lineWidth: 1.25,
  });
  for (const { position } of mapView.intersections) {
    const at = position && camera.toScreen(...position);
    if (!at || !camera.sees(at, road)) continue;
    pen.beginPath();
    disc(pen, at, 0.5 * road);
    pen.fill();
    pen.stroke();
  }
}

/** Each street once, beside the road farthest from the middle, where there is least else to see. */
function drawStreetNames({ pen, colour, road, rem }, camera, mapView) {
  const best = new Map();
  for (const { street, path } of mapView.approaches) {
    if (!street) continue;
    const [from, to] = onScreen(camera, path);
    if (!camera.sees(from) || !camera.sees(to)) continue;
    const whole = Math.hypot(to[0] - from[0], to[1] - from[1]);
    const spare = whole - road - pen.measureText(street).width;
    const share = 0.5 + Math.min(Math.abs(spare) / 2, 1.5 * rem) / whole; // away from the junction
    const at = [0, 1].map((axis) => from[axis] + share * (to[axis] - from[axis]));
    const out = camera.height - at[1] + camera.width - at[0];
    if (out < (best.get(street)?.out ?? -Infinity) || spare < -whole / 2) continue;
    best.set(street, { at, out, angle: Math.atan((to[1] - from[1]) / (to[0] - from[0])) });
  }
  Object.assign(pen, { fillStyle: colour("quiet"), textAlign: "center" });
  const taken = [];
  for (const [street, { at, angle }] of best) {
    if (taken.some(([x, y]) => Math.hypot(x - at[0], y - at[1]) < 3.2 * rem)) continue;
    taken.push(at);
    pen.save();
    pen.translate(...at);
    pen.rotate(angle > 0.45 * Math.PI ? angle - Math.PI : angle);
    pen.fillText(street, 0, -road / 2 - 0.3 * rem);
    pen.restore();
  }
}
