// What floats over the map: the hover card, the legend, the tools and the selection's total.

import { css } from "./colours.js";
import { element, iconButton, swatch } from "./elements.js";
import { short } from "./numbers.js";

const ICONS = {
  pan: "M10 2.5v15M2.5 10h15M7.8 4.7 10 2.5l2.2 2.2M7.8 15.3 10 17.5l2.2-2.2M4.7 7.8 2.5 10l2.2 2.2M15.3 7.8 17.5 10l-2.2 2.2",
  lasso: "M5.5 12C3.7 11.1 2.5 9.7 2.5 8c0-2.8 3.4-5 7.5-5s7.5 2.2 7.5 5-3.4 5-7.5 5H8.5M7 11.5a1.6 1.6 0 1 0 .01 0M7 14.7c0 1.5-.7 2.5-2.2 3",
  in: "M10 4.5v11M4.5 10h11",
  out: "M4.5 10h11",
  reset: "M3.5 7.5v-4h4M12.5 3.5h4v4M16.5 12.5v4h-4M7.5 16.5h-4v-4",
  clear: "M6 6l8 8M14 6l-8 8",
};

export class Tools {
  constructor({ onTool, onZoom, onReset }) {
    this.buttons = {
      pan: iconButton("Pan", ICONS.pan, () => onTool("pan")),
      lasso: iconButton("Lasso", ICONS.lasso, () => onTool("lasso")),
    };
    this.buttons.lasso.title = "Lasso (or hold Shift and drag)";
    this.element = element(
      "div", { class: "kg-tools kg-card", role: "group", "aria-label": "Map tools" },
      this.buttons.pan, this.buttons.lasso, element("hr"),
      iconButton("Zoom in", ICONS.in, () => onZoom(2)),
      iconButton("Zoom out", ICONS.out, () => onZoom(0.5)),
      iconButton("Reset view", ICONS.reset, onReset),
    );
  }

  show(tool) {
    for (const [name, button] of Object.entries(this.buttons)) button.setAttribute("aria-pressed", name === tool);
  }
}

export class HoverCard {
  ring = element("i", { class: "kg-ring", hidden: "" });
  element = element("div", { class: "kg-hover kg-card", role: "tooltip", hidden: "" });

  show({ keyword, cluster, colour, figures }, [x, y], radius, size) {
    this.element.replaceChildren(
      element("b", { dir: "auto" }, keyword),
      element("p", {}, swatch(css(colour)), element("bdi", {}, cluster)),
      ...figures.map(([label, value]) => element("p", { class: "kg-figure" }, element("span", {}, label), element("bdi", {}, value))),
    );
    this.element.hidden = this.ring.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.element;
    const left = x + 14 + width < size.width ? x + 14 : Math.max(4, x - 14 - width);
    const top = Math.max(4, Math.min(size.height - height - 4, y + 10));
    this.element.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
    const reach = radius + 3;
    Object.assign(this.ring.style, { translate: `${x - reach}px ${y - reach}px`, width: `${2 * reach}px`, height: `${2 * reach}px` });
  }

  hide() {
    this.element.hidden = this.ring.hidden = true;
  }
}

export class Legend {
  element = element("div", { class: "kg-legend kg-card", "data-testid": "map-legend", hidden: "" });

  show(legend, theme) {
    this.element.hidden = !legend;
    if (!legend) return;
    const entry = (colour, name) => element("p", {}, swatch(colour), element("bdi", {}, name));
    const entries = legend.ticks ? this.#ramp(legend) : legend.names.map((name, i) => entry(legend.colours[i], name));
    if (legend.unknown) entries.push(entry(css(theme.grey), "No value"));
    this.element.replaceChildren(element("b", {}, legend.label), ...entries);
  }

  #ramp({ colours, ticks, clipped }) {
    const bar = element("div", { class: "kg-ramp" });
    bar.style.background = `linear-gradient(to right, ${colours})`;
    const words = ticks.map((tick) => short(tick));
    if (clipped[0]) words[0] = `≤${words[0]}`;
    if (clipped[1]) words[2] = `${words[2]}+`;
    return [bar, element("p", { class: "kg-figure" }, ...words.map((word) => element("span", {}, word)))];
  }
}

export class SelectionNote {
  constructor(onClear) {
    this.words = element("span", { role: "status" });
    this.element = element("div", { class: "kg-note kg-card", hidden: "" }, this.words, iconButton("Deselect", ICONS.clear, onClear));
  }

  show(words) {
    this.element.hidden = !words;
    this.words.textContent = words;
  }
}
