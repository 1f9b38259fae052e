// The map's conversation with dashboard/map_component.py.

import { Explorer } from "./explorer.js";
import { packRows, unpack } from "./packet.js";

const PATIENCE = 8000; // ms: a report with no answer by then was lost, as when the server restarts

// A page has one map. It outlives its place there, so coming back to Explore keeps its arrays and zoom.
let link = null;

class Link {
  #arrays = {};
  #digests = {};
  #reports = {};
  #shown = {};
  #asking = 0;

  constructor(Plotly) {
    this.explorer = new Explorer(Plotly, {
      onThreshold: (value) => this.#report("threshold", { value }),
      onSelect: (kind, rows) => this.#report("select", { kind, bits: packRows(rows) }),
    });
  }

  #report(event, value) {
    const id = Math.random().toString(36).slice(2);
    this.#reports[event] = { id, sent: performance.now() };
    this.trigger(event, { ...value, id });
  }

  /** "waiting" while this packet predates our last report, "answered" for the first that does not. */
  #progress(event, header) {
    const report = this.#reports[event];
    if (!report) return "idle";
    if (header.heard[event] !== report.id && performance.now() - report.sent < PATIENCE) return "waiting";
    delete this.#reports[event];
    return "answered";
  }

  #ask(names) {
    this.#report("missing", { names });
    this.#asking = setTimeout(() => this.explorer.element.isConnected && this.#ask(names), PATIENCE);
  }

  receive(bytes) {
    const { header, arrays } = unpack(bytes);
    for (const [name, array] of Object.entries(arrays)) {
      if (this.#digests[name] === header.digests[name]) continue;
      this.#digests[name] = header.digests[name];
      this.#arrays[name] = array;
    }
    const missing = Object.keys(header.digests).filter((name) => this.#digests[name] !== header.digests[name]);
    if (missing.length && this.#progress("missing", header) === "waiting") return;
    clearTimeout(this.#asking);
    if (missing.length) return this.#ask(missing);
    delete this.#reports.missing;
    this.#show(header, { ...this.#arrays });
  }

  #show(header, arrays) {
    const { explorer } = this;
    const before = this.#shown;
    if (header.project !== before.project) this.#reports = {};
    explorer.show(header, arrays, { keepThreshold: this.#progress("threshold", header) === "waiting" });
    const selecting = this.#progress("select", header);
    if (selecting !== "waiting") {
      explorer.light("selected", arrays.selected, selecting === "idle" && arrays.selected !== before.selected);
    }
    explorer.light("found", arrays.found, arrays.found !== before.found);
    this.#shown = { project: header.project, selected: arrays.selected, found: arrays.found };
  }
}

export function show({ data, parentElement, setTriggerValue }, Plotly) {
  if (!parentElement.isConnected) return;
  link ??= new Link(Plotly);
  link.trigger = setTriggerValue;
  if (link.explorer.element.parentNode !== parentElement) parentElement.append(link.explorer.element);
  link.receive(data);
}
