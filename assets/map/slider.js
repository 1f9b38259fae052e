// The threshold slider, with the cluster count and the fit to Google drawn along it.

import { drawing, element } from "./elements.js";
import { SCALE, counted, decimal } from "./numbers.js";

const LOWEST = 3000, HIGHEST = 10000, STEP = 100;
const KEY_PAUSE = 250; // ms: a run of arrow presses is reported once
export const STOPS = Array.from({ length: (HIGHEST - LOWEST) / STEP + 1 }, (_, i) => LOWEST + i * STEP);

const along = (threshold) => Math.max(0, Math.min(100, (100 * (threshold - LOWEST)) / (HIGHEST - LOWEST)));

/** An SVG line through the values, in a box 100 wide and 100 high. */
function line(thresholds, values, floor) {
  const span = Math.max(...values) - floor || 1;
  const points = thresholds.map((threshold, i) => [threshold, 98 - (92 * (values[i] - floor)) / span]);
  return points
    .filter(([threshold]) => threshold >= LOWEST && threshold <= HIGHEST)
    .map(([threshold, y], i) => `${i ? "L" : "M"}${along(threshold).toFixed(2)} ${y.toFixed(2)}`)
    .join("");
}

function agreementAt({ thresholds, agreement }, threshold) {
  return agreement[Math.max(0, thresholds.findLastIndex((each) => each <= threshold))];
}

export class Slider {
  /** True from the first movement until the value has been reported. */
  moving = false;
  #byKey = false;
  #pause = 0;

  constructor({ onMove, onRelease }) {
    Object.assign(this, { onMove, onRelease });
    this.input = element("input", {
      type: "range", min: LOWEST / SCALE, max: HIGHEST / SCALE, step: STEP / SCALE, "aria-label": "Similarity threshold",
      onkeydown: () => (this.#byKey = true),
      onpointerdown: () => (this.#byKey = false),
      oninput: () => this.#move(Math.round(this.input.valueAsNumber * SCALE)),
      onchange: () => (this.#byKey ? this.#releaseSoon() : this.#release()),
      // A drag that ends where it began fires no change event.
      onpointerup: () => this.#releaseSoon(),
      onblur: () => this.#release(),
    });
    this.area = drawing("path", { class: "kg-count-area" });
    this.counts = drawing("path", { class: "kg-count-line" });
    this.fitLine = drawing("path", { class: "kg-fit-line" });
    const curves = drawing("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true }, this.area, this.counts, this.fitLine);
    this.bestMark = element("i", { class: "kg-best-mark" });
    this.countKey = element("span", { class: "kg-count-key" }, "Clusters");
    this.fitKey = element("span", { class: "kg-fit-key" });
    const keys = element("div", { class: "kg-keys", "aria-hidden": true }, this.countKey, this.fitKey);
    this.value = element("b");
    this.best = element("button", { type: "button", class: "kg-best", onclick: () => this.#chooseBest() });
    this.element = element(
      "div", { class: "kg-slider" },
      element("div", { class: "kg-start" }, keys, element("span", { class: "kg-end" }, "Broad")),
      element("div", { class: "kg-track" }, element("div", { class: "kg-curves" }, curves, this.bestMark, element("i", { class: "kg-needle" })), this.input),
      element("span", { class: "kg-end" }, "Tight"),
      element("div", { class: "kg-value", "aria-hidden": true }, element("small", {}, "Threshold"), this.value),
    );
  }

  set(threshold) {
    this.threshold = threshold;
    this.input.value = threshold / SCALE;
    this.value.textContent = decimal(threshold);
    this.element.style.setProperty("--kg-along", along(threshold) / 100);
    this.best.setAttribute("aria-pressed", threshold === this.fit?.best);
    if (this.fit) this.fitKey.textContent = `Google fit ${Math.round(100 * agreementAt(this.fit, threshold))}%`;
  }

  enable(enabled) {
    this.input.disabled = this.best.disabled = !enabled;
    this.element.classList.toggle("kg-off", !enabled);
    this.element.title = enabled ? "" : "The threshold cannot be changed with this method.";
  }

  /** For screen readers. `clusters` is null while the count at the thumb is not known. */
  describe(clusters) {
    const count = clusters === null ? "" : `, ${counted(clusters, "cluster")}`;
    this.input.setAttribute("aria-valuetext", decimal(this.threshold) + count);
  }

  /** One count for each of STOPS, or null where they are not known in advance. */
  showCounts(counts) {
    const path = counts ? line(STOPS, counts, 0) : "";
    this.counts.setAttribute("d", path);
    this.area.setAttribute("d", path && `${path}V100H0Z`);
    this.countKey.hidden = !counts;
  }

  showFit(fit) {
    this.fit = fit;
    this.best.hidden = this.bestMark.hidden = this.fitKey.hidden = !fit;
    this.fitLine.setAttribute("d", fit ? line(fit.thresholds, fit.agreement, Math.min(...fit.agreement)) : "");
    if (!fit) return;
    this.best.textContent = `Best Google fit ${decimal(fit.best)}`;
    this.best.title = `Use the threshold at which the clusters agree most with ${fit.evidence}`;
    this.bestMark.style.left = `${along(fit.best)}%`;
  }

  #chooseBest() {
    this.#move(this.fit.best);
    this.#release();
  }

  #move(threshold) {
    clearTimeout(this.#pause);
    this.moving = true;
    this.set(threshold);
    this.onMove(threshold);
  }

  #releaseSoon() {
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => this.#release(), KEY_PAUSE);
  }

  #release() {
    clearTimeout(this.#pause);
    if (!this.moving) return;
    this.moving = false;
    this.onRelease(this.threshold);
  }
}
