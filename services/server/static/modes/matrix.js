// The transition matrix: when the row's mode ends, how often the column's follows.

import { element, note } from "../dom.js";
import { count, percent } from "../format.js";
import { badge } from "../mode.js";

export function matrix({ cards, transitions }) {
  if (!transitions.flat().some(Boolean)) return note("No mode has followed another yet.");
  const heading = ({ id }, scope) => element("th", { scope }, badge(id));
  const rows = transitions.map((counts, from) => {
    const total = counts.reduce((sum, number) => sum + number, 0);
    const cells = counts.map((number, to) => {
      if (!number) return element("td.never", from === to ? "" : "·");
      const about = {
        "--share": number / total,
        title: `${cards[from].name} to ${cards[to].name}`,
      };
      return element("td", about, percent(number / total), element("small", `×${count(number)}`));
    });
    return element("tr", heading(cards[from], "row"), cells);
  });
  const head = element(
    "tr",
    element("th", "to →"),
    cards.map((card) => heading(card, "col")),
  );
  return element("table.matrix", element("thead", head), element("tbody", rows));
}
