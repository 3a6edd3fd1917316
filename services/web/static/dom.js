// Building the page. Strings only ever become text nodes, so no name can turn into markup.

/** `element("td.number", "12")` is a td of class "number" that holds the text 12. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children);
  return node;
}

/** Set CSS custom properties, and return the node. */
export function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

/** Replace what `id` holds, unless that changes nothing: selections and tooltips then survive. */
export function show(id, ...children) {
  const current = document.getElementById(id);
  const next = current.cloneNode(false);
  next.append(...children);
  if (!next.isEqualNode(current)) current.replaceChildren(...next.childNodes);
}

export function note(text) {
  return element("p.note", text);
}

/** A bar filled to `share`, between 0 and 1. A figure must stand beside it. */
export function meter(share) {
  return styled(element("span.meter"), { "--share": share });
}
