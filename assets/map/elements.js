// Building the page. Text only ever goes in as a text node, so a keyword is never read as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const drawing = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function iconButton(label, path, onclick) {
  const icon = drawing("svg", { viewBox: "0 0 20 20", "aria-hidden": true }, drawing("path", { d: path }));
  return element("button", { type: "button", class: "kg-icon", title: label, "aria-label": label, onclick }, icon);
}

export function swatch(colour) {
  const dot = element("i", { class: "kg-swatch" });
  dot.style.background = colour;
  return dot;
}
