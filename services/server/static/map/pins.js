// What stands on the map as text: zones' modes, incidents, anomalies and faults; and the map's key.

import { element, text } from "../dom.js";
import { duration, estimated } from "../format.js";
import { badge, label } from "../mode.js";
import { addressOf } from "../route.js";
import { placeOf, scopeName, site } from "../site.js";
import { faultName, highOrLow } from "../wall/rows.js";

const NAMED_ZONES = 8; // with more, their names would hide the map

export function pins(camera, { scene, place }, communities) {
  const { mapView } = site;
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const taken = [];

  /** Nothing if it is off the screen, or would cover an earlier pin. */
  function pin(selector, position, width_rem, ...children) {
    const [x, y] = position ? camera.toScreen(...position) : [-1, -1];
    const half = (width_rem * rem) / 2;
    const covers = (other) =>
      Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 1.6 * rem;
    if (!camera.sees([x, y]) || (half && taken.some(covers))) return null;
    taken.push({ x, y, half });
    return element(
      selector,
      { "--x": `${Math.round(x)}px`, "--y": `${Math.round(y)}px` },
      children,
    );
  }

  function notice(kind, { intersection }, what, width_rem) {
    const at = placeOf(intersection);
    const link = {
      href: addressOf({ intersection }),
      title: `${what} at ${at?.name}`,
      tabindex: -1,
    };
    return pin(
      `a.pin.${kind}`,
      at?.position,
      width_rem,
      link,
      element(`i.sign.${kind}`),
      kind === "incident" && what,
    );
  }

  function zone({ id, centre }) {
    const verdict = scene.zones.find(({ scope }) => scope === id);
    if (!verdict) return null;
    // Only a zone that differs from the network is spelled out, so that it catches the eye.
    const named = scene.zones.length <= NAMED_ZONES && verdict.colour !== scene.network.colour;
    const link = {
      href: addressOf({ zone: id }),
      title: `${scopeName(id)}: ${verdict.name}`,
      tabindex: -1,
    };
    return pin(
      "a.pin.zone",
      centre,
      named ? 9 : 4,
      link,
      named ? label(verdict.mode) : badge(verdict.mode),
    );
  }

  const community = ({ id, centre, summary }) =>
    pin(
      "span.pin.zone",
      centre,
      3,
      { title: summary },
      element(
        "span.label",
        element("b", `C${id}`),
        communities.length <= NAMED_ZONES && text(summary),
      ),
    );

  const incidents = scene.incidents.map((incident) => notice("incident", incident, "Incident", 0));
  const anomalies = scene.anomalies.map((one) => notice("anomaly", one, highOrLow(one), 0));
  const areas = communities ? communities.map(community) : place ? [] : mapView.areas.map(zone);
  const faults = scene.faults.map((fault) =>
    notice("fault", fault, `Detector ${faultName(fault)}`, 1.4),
  );
  return [faults, areas, anomalies, incidents];
}

export function key(camera) {
  const { measure, tick_s } = site.status;
  const words = {
    count: [`Vehicles in ${duration(tick_s)}`, "Busy"],
    occupancy: ["Occupancy", "High"],
    speed: ["Loss of speed", "Slow"],
  }[measure] ?? [estimated() ? "Estimated queue" : "Queue, to scale", "Long queue"];
  const form = site.mapView.approaches.some((way) => way.path) ? "i.bar" : "i.dot";
  const about_m = 80 / camera.scale;
  const power = 10 ** Math.floor(Math.log10(about_m));
  const length_m = power * [5, 2, 1].find((digit) => digit * power <= about_m);
  const ruler = { "--length": `${Math.round(length_m * camera.scale)}px` };
  return [
    element("span", element(form), words[0]),
    element("span", element(`${form}.heavy`), words[1]),
    element(
      "span.ruler",
      length_m < 1000 ? `${length_m} m` : `${length_m / 1000} km`,
      element("i", ruler),
    ),
  ];
}
