// Moving the map by pointer, two fingers, wheel, buttons and keys.

import { byId } from "../dom.js";

const STEP_PX = 60;
const STEP_ZOOM = 1.5;
const DRAG_FROM_PX = 4; // a hand that moves less has clicked
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** `hover` and `pick` get a point on the screen; `hover` gets null when there is none. */
export function steer(canvas, camera, { moved, fit, hover, pick }) {
  const point = (event) => [event.offsetX, event.offsetY];
  let held = null;
  let dragged = false;

  function command(key) {
    if (key in PANS) camera.pan(...PANS[key].map((sign) => sign * STEP_PX));
    else if (key === "+" || key === "=") camera.zoom(STEP_ZOOM);
    else if (key === "-") camera.zoom(1 / STEP_ZOOM);
    else if (key === "0") fit();
    else return false;
    moved();
    return true;
  }

  canvas.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && command(event.key))
      event.preventDefault();
  });
  byId("map-tools").addEventListener("click", ({ target }) => command(target.dataset.zoom));
  pinch(canvas, camera, moved);
  canvas.addEventListener("pointerdown", (event) => {
    dragged = false;
    if (event.pointerType === "touch" && (pageScrolls() || !event.isPrimary)) return (held = null);
    held = point(event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const [x, y] = point(event);
    dragged ||= Boolean(held) && Math.hypot(x - held[0], y - held[1]) > DRAG_FROM_PX;
    hover(held ? null : [x, y]);
    if (!held || !dragged) return;
    camera.pan(x - held[0], y - held[1]);
    held = [x, y];
    moved();
  });
  canvas.addEventListener("lostpointercapture", () => (held = null));
  canvas.addEventListener("pointerleave", () => hover(null));
  canvas.addEventListener("click", (event) => dragged || pick(point(event)));
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (pageScrolls() && !event.ctrlKey) return;
      event.preventDefault();
      camera.zoom(Math.exp(-event.deltaY / 400), ...point(event));
      hover(null);
      moved();
    },
    { passive: false },
  );
}

/** Where it does, one finger and the wheel belong to the page. */
const pageScrolls = () => matchMedia("(width < 1000px)").matches;

function pinch(canvas, camera, moved) {
  let last = null;
  function follow(event) {
    const [before, [a, b, third]] = [last, event.targetTouches];
    last = null;
    if (!b || third) return;
    if (event.cancelable) event.preventDefault();
    const { left, top } = canvas.getBoundingClientRect();
    const [x, y] = [(a.clientX + b.clientX) / 2 - left, (a.clientY + b.clientY) / 2 - top];
    last = { x, y, apart: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1 };
    if (!before) return;
    camera.pan(x - before.x, y - before.y);
    camera.zoom(last.apart / before.apart, x, y);
    moved();
  }
  for (const kind of ["touchstart", "touchmove", "touchend", "touchcancel"])
    canvas.addEventListener(kind, follow, { passive: false });
}
