// The transition matrix: when the row's mode ends, how often the column's follows.

import { element, note, styled } from "./dom.js";
import { count, percent } from "./format.js";
import { badge, inOrder, nameOf, namesOf } from "./modes.js";

export function transitionMatrix(status) {
  if (!status.transitions.length) return note("The mode has not changed yet.");
  const ids = inOrder(status.transitions.flatMap(({ source, target }) => [source, target]));
  const names = namesOf(status);
  const name = (id) => nameOf(id, names.get(id));

  function heading(id, scope) {
    return Object.assign(element("th", badge(id)), { scope, title: name(id) });
  }

  function cell(source, target) {
    const seen = status.transitions.find((t) => t.source === source && t.target === target);
    if (!seen) return source === target ? element("td.same") : element("td.never", "·");
    const node = element("td", percent(seen.probability), element("small", `×${count(seen.count)}`));
    node.title = `${name(source)} to ${name(target)}`;
    return styled(node, { "--share": seen.probability });
  }

  const head = element("tr", element("th", "to →"), ...ids.map((id) => heading(id, "col")));
  const rows = ids.map((source) =>
    element("tr", heading(source, "row"), ...ids.map((target) => cell(source, target))),
  );
  return element("table.matrix", element("thead", head), element("tbody", ...rows));
}
