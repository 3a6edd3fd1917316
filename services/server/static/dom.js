// Building the page. Strings only ever become text nodes, so no name can turn into markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** `element("td.number", "12")` is a td of class "number" that holds the text 12.
 *
 * A plain object among the children gives attributes; those named `--x` are CSS properties.
 * Lists are flattened, and null, undefined and false are left out.
 */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, children);
}

export function shape(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(SVG, tag), classes, children);
}

function fill(node, classes, children) {
  if (classes.length) node.classList.add(...classes);
  for (const child of children.flat(Infinity).filter(given)) {
    if (child.constructor !== Object) node.append(child);
    else
      for (const [name, value] of Object.entries(child)) if (given(value)) set(node, name, value);
  }
  return node;
}

const given = (value) => value !== null && value !== undefined && value !== false;

function set(node, name, value) {
  if (name.startsWith("--")) node.style.setProperty(name, value);
  else if (name === "style")
    node.style.cssText = value; // the page's policy forbids the attribute
  else node.setAttribute(name, value);
}

/** Make `id` hold these children. Nodes are changed in place, so focus and a click survive. */
export function show(id, ...children) {
  const [parent, focused] = [byId(id), document.activeElement];
  const before = parent.contains(focused) ? stops(parent) : [];
  const [place, key] = [before.indexOf(focused), keyOf(focused)];
  patchChildren(parent, element("div", children));
  // Rows that do not fit are out of sight, and must be out of the keyboard's reach too.
  const rows = [...parent.querySelectorAll(".fitting > *")];
  for (const row of rows) row.inert = row.offsetLeft > rows[0].offsetLeft;
  if (place < 0 || (focused.isConnected && !focused.inert && keyOf(focused) === key)) return;
  const after = stops(parent);
  const same = after.find((stop) => keyOf(stop) === key);
  (same ?? after[Math.min(place, after.length - 1)])?.focus({ preventScroll: true });
}

const stops = (parent) => [...parent.querySelectorAll("a[href]:not([inert]), button")];

/** What a link or a button is for. The focus follows that when a list is ranked anew. */
const keyOf = (stop) => stop?.getAttribute("href") ?? stop?.dataset.edit;

function patchChildren(current, wanted) {
  const [have, want] = [[...current.childNodes], [...wanted.childNodes]];
  want.forEach((node, n) => (have[n] ? patch(have[n], node) : current.append(node)));
  for (const spare of have.slice(want.length)) spare.remove();
}

function patch(current, wanted) {
  if (current.isEqualNode(wanted)) return;
  if (current.nodeName !== wanted.nodeName) return current.replaceWith(wanted);
  if (current.nodeType === Node.TEXT_NODE) return void (current.data = wanted.data);
  for (const name of current.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) set(current, name, value);
  }
  patchChildren(current, wanted);
}

export function note(...words) {
  return element("p.note", words);
}

/** A name from outside, which never turns the text around it. */
export function text(words) {
  return element("bdi", words);
}

/** A bar filled to `share`, between 0 and 1. A figure must stand beside it. */
export function meter(share, ...attributes) {
  return element("span.meter", { "--share": share }, attributes);
}

export function table(headings, rows) {
  const head = element(
    "tr",
    headings.map((words) => element("th", { scope: "col" }, words)),
  );
  const body = rows.map((cells) =>
    element(
      "tr",
      cells.map((cell) => element("td", cell)),
    ),
  );
  return element("table", element("thead", head), element("tbody", body));
}
