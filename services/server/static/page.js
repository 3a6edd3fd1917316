// The control room: follow the service, and draw the view that the address names.

import { Resource } from "./api.js";
import { follow } from "./connection.js";
import { drawControls } from "./controls/view.js";
import { controls, startEditing } from "./controls/editing.js";
import { byId, show, text } from "./dom.js";
import { drawFreshness } from "./freshness.js";
import { startKeys } from "./keys.js";
import { drawLog, startLog } from "./log.js";
import { learnModes } from "./mode.js";
import { drawModes } from "./modes/view.js";
import { route } from "./route.js";
import { startSearch } from "./search.js";
import { drawWith, redraw, site, useMapView } from "./site.js";
import { startTheme } from "./theme.js";
import { drawWall, startWall } from "./wall/view.js";

/** Each returns the past time that it shows, if it shows one. */
const VIEWS = { wall: drawWall, modes: drawModes, log: drawLog, controls: drawControls };
const AGEING_MS = 1000;

const mapView = new Resource({ restMs: 2000 });

function draw() {
  const here = route();
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.hash === `#${here.view}` && "page";
  if (!site.status) return;
  useMapView(mapView.want("map", site.status.layout));
  for (const view in VIEWS) byId(`${view}-view`).hidden = view !== here.view;
  const user = controls()?.user;
  show("site-name", text(site.status.site ?? "Modewatch"));
  show("user", user && ["Signed in as ", text(user), !controls().may_edit && ", to read"]);
  drawFreshness(VIEWS[here.view](here), here.view === "wall");
}

drawWith(draw);
for (const start of [startTheme, startSearch, startKeys, startWall, startLog, startEditing]) start();
addEventListener("hashchange", redraw);
setInterval(redraw, AGEING_MS);

follow("api/v1/stream", {
  onStatus(status) {
    if (!site.connected) site.connection += 1;
    Object.assign(site, { status, connected: true, refused: false });
    learnModes(status);
    redraw();
  },
  onLost(refused = site.refused) {
    Object.assign(site, { connected: false, refused });
    if (site.status) redraw();
    else drawFreshness();
  },
});
