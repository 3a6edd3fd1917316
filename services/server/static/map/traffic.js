// The map's upper layer: a bar on each approach, from its stop line backwards.

import { begin, disc, onScreen, trace } from "./canvas.js";

const HEAVY = { queue: 0.6, other: 0.8 }; // of a full load: drawn wider and darker
const METRES = { queue_m: 1, queue_veh: 7.5 }; // of road, for each unit of queue
const FULL_SHARE = 0.48; // of its road, filled by a full load that is no queue

/** `values` and `loads` are by column; `blocked` is a set of columns; `place` is ringed. */
export function drawTraffic(canvas, camera, mapView, { values, loads, measure, blocked, place }) {
  const { pen, colour, road, block, rem } = begin(canvas, camera, mapView);
  const inks = { light: colour("queue"), heavy: colour("queue-heavy"), blocked: colour("alarm") };
  const widths = {
    light: Math.max(0.34 * road, 1),
    heavy: Math.max(0.56 * road, 2.5),
    blocked: Math.max(0.7 * road, 3),
  };
  const heavy = measure in METRES ? HEAVY.queue : HEAVY.other;
  if (road < 3) pen.lineCap = "butt";
  for (const { position, ways } of values ? mapView.intersections : []) {
    const at = position && camera.toScreen(...position);
    if (!at || !camera.sees(at, 3 * block)) continue;
    let unplaced = 0;
    for (const { column, path } of ways) {
      const load = loads[column];
      if (!load) continue;
      if (!path) {
        unplaced = Math.max(unplaced, load);
        continue;
      }
      const kind = blocked.has(column) ? "blocked" : load >= heavy ? "heavy" : "light";
      const points = onScreen(camera, path);
      const whole = length(points);
      const wanted =
        measure in METRES
          ? values[column] * METRES[measure] * camera.scale
          : load * FULL_SHARE * whole;
      if (wanted < Math.max(0.25 * road, 1.5)) continue;
      [pen.strokeStyle, pen.lineWidth] = [inks[kind], widths[kind]];
      pen.beginPath();
      trace(
        pen,
        beside(
          part(points, 0.8 * road, Math.min(0.8 * road + wanted, whole - 0.8 * road)),
          0.26 * road,
        ),
      );
      pen.stroke();
    }
    if (unplaced) {
      pen.fillStyle = unplaced >= heavy ? inks.heavy : inks.light;
      pen.beginPath();
      disc(pen, at, Math.sqrt(unplaced) * Math.min(Math.max(block / 8, 2.5), 0.9 * rem));
      pen.fill();
    }
  }
  if (place?.position) {
    Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 0.2 * rem });
    pen.beginPath();
    disc(pen, camera.toScreen(...place.position), 1.5 * rem);
    pen.stroke();
  }
}

const apart = (a, b) => Math.hypot(b[0] - a[0], b[1] - a[1]);

function length(points) {
  return points.reduce((sum, point, n) => sum + (n && apart(points[n - 1], point)), 0);
}

/** The stretch of a line between two distances from its start. */
function part(points, from, to) {
  const kept = [];
  for (let n = 1, gone = 0; n < points.length && gone < to; n++) {
    const [a, b] = [points[n - 1], points[n]];
    const step = apart(a, b);
    const at = (far) => [0, 1].map((axis) => a[axis] + ((b[axis] - a[axis]) * (far - gone)) / step);
    if (!kept.length && gone + step > from) kept.push(at(from));
    if (kept.length && step) kept.push(at(Math.min(Math.max(to, from), gone + step)));
    gone += step;
  }
  return kept.length ? kept : [points[0]];
}

/** Moved sideways, so that the two directions of a street do not hide each other. */
function beside(points, offset) {
  const [a, b] = [points[0], points.at(-1)];
  const share = offset / (apart(a, b) || 1);
  return points.map(([x, y]) => [x + (b[1] - a[1]) * share, y - (b[0] - a[0]) * share]);
}
