// Finding an intersection or a zone by name or id: the keyboard's way to any place on the map.

import { byId, element, note, show, text } from "./dom.js";
import { addressOf } from "./route.js";
import { site } from "./site.js";

const MOST = 8;

const plain = (words) => words.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function matches(typed) {
  const words = plain(typed).split(/\s+/);
  const zones = Object.entries(site.status?.zone_names ?? {});
  const all = [
    ...zones.map(([id, name]) => ({ id, name, kind: "zone" })),
    ...(site.mapView?.intersections ?? []),
  ];
  const fits = all.filter(({ id, name }) => {
    const known = plain(`${id} ${name}`);
    return words.every((word) => known.includes(word));
  });
  return fits.sort((a, b) => (b.id === typed) - (a.id === typed)).slice(0, MOST);
}

function suggest() {
  const typed = byId("find").value.trim();
  const links = (typed ? matches(typed) : []).map(({ id, name, kind = "intersection" }) =>
    element(
      "a",
      { href: addressOf({ [kind]: id }) },
      text(name),
      name !== id && element("small", id),
    ),
  );
  show("found", typed && !links.length ? note("Nothing has that name.") : links);
}

function close() {
  byId("find").value = "";
  suggest();
  document.activeElement.blur();
}

export function startSearch() {
  byId("find").addEventListener("input", suggest);
  byId("found").addEventListener("click", () => setTimeout(close));
  byId("search").addEventListener("keydown", (event) => {
    const stops = [byId("find"), ...byId("found").querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === stops[0]) stops[1]?.click();
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}
