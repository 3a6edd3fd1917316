// What the page knows of the site, and the one way to ask for a redraw.

export const site = {
  status: null,
  connected: false,
  /** Whether the service turns this browser's token down. */
  refused: false,
  /** Counts connections: what was fetched on an earlier one may be out of date. */
  connection: 0,
  mapView: null,
  pastZoneNames: {},
  /** The service's clock, less the browser's. */
  skewMs: 0,
};

let draw = () => {};
let due = false;

export function drawWith(function_) {
  draw = function_;
}

/** Not on an animation frame: a hidden tab gets none, and its title must stay true. */
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}

let places = new Map();

/** Give each intersection its approaches, and each approach its column and intersection.
 *
 * Retired ones are left out.
 */
export function useMapView(mapView) {
  if (!mapView || mapView === site.mapView) return;
  for (const place of mapView.intersections) place.ways = [];
  mapView.approaches.forEach((way, column) => {
    Object.assign(way, { column, at: mapView.intersections[way.place] });
    if (!way.retired) way.at.ways.push(way);
  });
  mapView.intersections = mapView.intersections.filter(({ ways }) => ways.length);
  places = new Map(mapView.intersections.map((place) => [place.id, place]));
  site.mapView = mapView;
}

export const placeOf = (id) => places.get(id);
export const placeName = (id) => placeOf(id)?.name ?? id;

export function wayOf({ intersection, approach }) {
  return placeOf(intersection)?.ways.find((way) => way.name === approach);
}

export function wayName(detector) {
  const label = wayOf(detector)?.label ?? detector.approach;
  return label === detector.approach ? `approach ${label}` : label;
}

export function scopeName(scope) {
  if (scope === "network") return "Network";
  const names = { ...site.pastZoneNames, ...site.status.zone_names };
  return Object.hasOwn(names, scope) ? names[scope] : scope;
}

/** The network's or a zone's, in a scene or the status. */
export function verdictIn({ network, zones }, scope) {
  return [network, ...zones].find((verdict) => verdict.scope === scope);
}
