// Going back through a day: an unseen slider lies over the timeline, for pointer and keys alike.

import { byId } from "../dom.js";
import { clock, seconds } from "../format.js";
import { amend } from "../route.js";
import { site } from "../site.js";

const FINEST_S = 60; // history has a row a minute
const SETTLE_MS = 60; // browsers refuse an address that changes hundreds of times in a few seconds

let pending = null;

export function startScrubber() {
  const slider = byId("scrubber");
  slider.addEventListener("input", () => {
    pending ??= setTimeout(() => {
      pending = null;
      const at = Math.min(slider.valueAsNumber, slider.max - 1); // the day's end is the next day
      amend({ at: at < seconds(site.status.time) ? at : null });
    }, SETTLE_MS);
  });
  slider.addEventListener("pointermove", ({ clientX, clientY }) => {
    const under = document.elementsFromPoint(clientX, clientY).filter((node) => node !== slider);
    slider.title = under.find((node) => node.title)?.title ?? "";
  });
}

export function drawScrubber({ day, at }) {
  const slider = byId("scrubber");
  if (!day || pending) return;
  const [start, step] = [seconds(day.start), Math.max(FINEST_S, site.status.tick_s)];
  const shown_s = at ?? seconds(site.status.time);
  const value = start + step * Math.ceil((shown_s - start) / step);
  Object.assign(slider, { min: start, max: seconds(day.end), step });
  slider.value = value;
  slider.ariaValueText = at ? clock(1000 * at) : "now";
}
