// One mode: when it holds, for how long, what marks it, a day that shows it, and what follows.

import { controls, editButton } from "../controls/editing.js";
import { element, note, text } from "../dom.js";
import { amount, day, duration, figure, percent, plural, seconds } from "../format.js";
import { isCurrent } from "../freshness.js";
import { badge, colourOf, label } from "../mode.js";
import { address } from "../route.js";
import { detectorRow } from "../wall/rows.js";
import { band } from "../wall/timeline.js";

const MARKS = 3;
const FOLLOWERS = 2;

const part = (title, aside, ...body) =>
  element("div", element("header", element("h3", title), aside), body);

export function card(mode, { cards }, { zone, current }) {
  const { id, name, offer, share, visits, typical_s, range_s } = mode;
  const plan = controls()?.plans[id];
  const fact = (term, value, title) =>
    element("div", { title }, element("dt", term), element("dd", value));
  const range = range_s && `Half the visits last from ${range_s.map(duration).join(" to ")}`;
  return element(
    "section.card",
    { "--mode": colourOf(id), "aria-label": name },
    element(
      "header",
      element("h2", label(id, name)),
      current && isCurrent() && element("mark", "Now"),
    ),
    offer &&
      element(
        "p.offer",
        element("span", "A better name now: ", element("b", text(offer))),
        editButton("Take it", "rename", { mode: id, name: offer }),
      ),
    element(
      "dl.facts",
      fact("Of the time", percent(share)),
      fact("Typical stay", typical_s === null ? "–" : duration(typical_s), range),
      fact("Seen", plural(visits, "time")),
    ),
    part(
      "Usual hours",
      null,
      element(
        "p.when",
        mode.when.split("; ").map((line) => element("span", line)),
      ),
      hours(mode.hours),
    ),
    part("What marks it", element("span.aside", "otherwise → in this mode"), marks(mode.marks)),
    mode.example && example(mode, zone),
    part("Followed by", null, followers(mode.followers)),
    plan && element("p.advisory", element("span", "Plan"), element("b", text(plan.plan))),
    element(
      "footer",
      editButton("Rename", "rename", { mode: id }),
      editButton("Signal plan", "attach_plan", { mode: id }),
      cards.length > 1 && [
        editButton("Merge", "merge", { mode: id }),
        editButton("Retire", "retire", { mode: id }),
      ],
    ),
  );
}

function hours(rows) {
  const cell = (share, hour) =>
    element("i", {
      "--share": share,
      title: `${hour}:00, ${share === null ? "never seen" : percent(share)}`,
    });
  return element(
    "div.hours",
    rows.map(({ day_type, shares }) => [
      element("small", text(day_type)),
      element("div", shares.map(cell)),
    ]),
    element("span"),
    element(
      "div.scale",
      [0, 6, 12, 18].map((hour) => element("small", `${hour}:00`)),
    ),
  );
}

function marks(all) {
  if (!all.length) return note("There is no other mode to compare with.");
  return all
    .slice(0, MARKS)
    .map((mark) =>
      detectorRow(mark, element("small", `${figure(mark.otherwise)} → `), amount(mark.value)),
    );
}

function example({ id, example }, zone) {
  const own = example.stays.filter(({ mode }) => mode === id);
  const length = ({ start, end }) => seconds(end) - seconds(start);
  const [longest] = own.toSorted((a, b) => length(b) - length(a));
  const href =
    longest && address({ zone, at: Math.round(seconds(longest.start) + length(longest) / 2) });
  const link = element("a.aside", { href, title: "See it on the map" }, day(example.start));
  const others = example.stays.filter(({ mode }) => mode !== id);
  return part(
    "A typical day",
    link,
    element("div.example", band(example, others), band(example, own)),
  );
}

function followers(all) {
  if (!all.length) return note("Nothing yet.");
  const line = ({ mode, name, probability }) =>
    element(
      "div.row.slim",
      element("span.label", badge(mode), text(name)),
      element("span.figure", percent(probability)),
    );
  return all.slice(0, FOLLOWERS).map(line);
}
