// Keys that work anywhere on the page.

import { byId } from "./dom.js";
import { amend, route } from "./route.js";
import { placeOf } from "./site.js";

/** One step towards the live wall of the whole network. */
function back() {
  const { view, at, intersection } = route();
  if (view !== "wall") location.hash = "wall";
  else if (at) amend({ at: null });
  else amend({ intersection: null, zone: placeOf(intersection)?.zone });
}

export function startKeys() {
  addEventListener("keydown", (event) => {
    const typing = event.target.closest("dialog, select, input:not([type=range])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/") byId("find").focus();
    else if (event.key === "Escape") back();
    else if (/^[1-4]$/.test(event.key)) byId("tabs").children[event.key - 1].click();
    else return;
    event.preventDefault();
  });
}
