// Names on the map: the heaviest clusters in view first, and never one over another.

import { css } from "./colours.js";

const CANDIDATES = 400; // several times what fits, since many collide
const ROOM_PER_NAME = 10000; // square pixels: any denser and the names hide the dots
const FEW_DOTS = 250; // with no more in view, single keywords are named too
const WIDEST = 190;
const HALO = 3; // pixels of background round each letter
const GAP = 5;
const STYLES = {
  major: { size: 13, weight: 700, colour: "text" },
  cluster: { size: 11.5, weight: 600, colour: "text" },
  quiet: { size: 11, weight: 400, colour: "soft" },
};
const graphemes = new Intl.Segmenter();

/** The `most` items of highest score, best first, without sorting them all. */
function best(count, most, scoreOf) {
  const order = (a, b) => scoreOf(b) - scoreOf(a) || a - b;
  let kept = [], floor = -Infinity;
  for (let i = 0; i < count; i++) {
    if (scoreOf(i) <= floor) continue;
    if (kept.push(i) < 2 * most) continue;
    kept = kept.sort(order).slice(0, most);
    floor = scoreOf(kept.at(-1));
  }
  return kept.sort(order).slice(0, most);
}

const overlap = (a, b) =>
  a.x < b.x + b.width + GAP && b.x < a.x + a.width + GAP && a.y < b.y + b.height && b.y < a.y + a.height;

export class Names {
  /** What is on the map now: {text, row, x, y, width, height} in CSS pixels. */
  placed = [];
  #sprites = new Map();

  constructor(canvas) {
    this.context = canvas.getContext("2d");
  }

  reset(width, height, ratio, theme) {
    Object.assign(this, { width, height, ratio, theme });
    Object.assign(this.context.canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
    this.#sprites.clear();
  }

  /** Each cluster in view is named at its front dot, which stays put as the slider moves. */
  *#candidates({ dots, clusters, lit, found, nameOf, textOf }) {
    const { labels, totals, sizes } = clusters;
    const seen = new Uint8Array(clusters.count);
    const fronts = [], scores = [];
    for (let dot = 0; dot < dots.rows.length; dot++) {
      const row = dots.rows[dot], cluster = labels[row];
      if (cluster < 0 || seen[cluster]) continue;
      seen[cluster] = 1;
      fronts.push(dot);
      scores.push(Math.log1p(Math.max(0, totals[cluster]) + sizes[cluster] / 1e3) + (lit?.[row] ? 1e3 : 0));
    }
    const named = new Set();
    for (const [place, i] of best(fronts.length, CANDIDATES, (i) => scores[i]).entries()) {
      const row = dots.rows[fronts[i]], dim = lit && !lit[row];
      const text = nameOf(labels[row]);
      named.add(text);
      yield { dot: fronts[i], text, style: dim ? "quiet" : place < 8 ? "major" : "cluster", dim };
    }
    const few = dots.rows.length <= FEW_DOTS;
    for (let dot = 0; dot < Math.min(FEW_DOTS, dots.rows.length); dot++) {
      const row = dots.rows[dot];
      if (!(few || found.has(row)) || named.has(textOf(row))) continue;
      yield { dot, text: textOf(row), style: "quiet", dim: lit && !lit[row] };
    }
  }

  /** `obstacles` are the boxes that the buttons and the legend take. */
  draw(scene, obstacles) {
    const { context, ratio, theme } = this;
    const { dots, found, screenOf } = scene;
    context.clearRect(0, 0, context.canvas.width, context.canvas.height);
    context.beginPath();
    for (let dot = 0; found.size && dot < Math.min(FEW_DOTS, dots.rows.length); dot++) {
      if (!found.has(dots.rows[dot])) continue;
      const [x, y] = screenOf(dots.rows[dot]).map((each) => Math.floor(each * ratio) + 0.5);
      const radius = (dots.radii[dot] + 2) * ratio;
      context.moveTo(x + radius, y);
      context.arc(x, y, radius, 0, 2 * Math.PI);
    }
    Object.assign(context, { strokeStyle: css(theme.text), lineWidth: ratio, globalAlpha: 0.75 }).stroke();

    const taken = [...obstacles];
    const most = (this.width * this.height) / ROOM_PER_NAME;
    this.placed = [];
    for (const { dot, text, style, dim } of this.#candidates(scene)) {
      if (this.placed.length >= most) break;
      const row = dots.rows[dot], [x, y] = screenOf(row), radius = dots.radii[dot];
      // Most candidates lie under a name already; finding that out first saves measuring them.
      const spot = { x: x - 12, y: y - radius - 8, width: 24, height: 2 * radius + 16 };
      if (taken.some((other) => overlap(spot, other))) continue;
      const sprite = this.#sprite(text, style);
      const { width, height } = sprite;
      const left = Math.max(2, Math.min(this.width - width - 2, x - width / 2));
      const box = [y - radius - height + 2, y + radius - 2]
        .map((top) => ({ text, row, x: left, y: top, width, height }))
        .find((box) => box.y >= 0 && box.y + height <= this.height && !taken.some((other) => overlap(box, other)));
      if (!box) continue;
      taken.push(box);
      this.placed.push(box);
      context.globalAlpha = dim ? 0.6 : 1;
      context.drawImage((sprite.image ??= this.#render(sprite)), Math.round(box.x * ratio), Math.round(box.y * ratio));
    }
  }

  #sprite(text, style) {
    const key = `${style} ${text}`;
    if (this.#sprites.has(key)) return this.#sprites.get(key);
    if (this.#sprites.size > 4 * CANDIDATES) this.#sprites.clear();
    const { size, weight, colour } = STYLES[style];
    const font = (this.context.font = `${weight} ${size}px ${this.theme.font}`);
    // The isolate marks make a right-to-left name read, and end, on its own side.
    const isolated = (words) => `\u2068${words}\u2069`;
    const measure = (words) => this.context.measureText(isolated(words)).width;
    let shown = text;
    if (measure(text) > WIDEST) {
      const letters = Array.from(graphemes.segment(text.slice(0, 200)), ({ segment }) => segment).slice(0, 48);
      do shown = `${letters.join("").trimEnd()}…`;
      while (measure(shown) > WIDEST && letters.splice(-2).length);
    }
    const sprite = { text: isolated(shown), font, colour, width: Math.ceil(measure(shown)) + 2 * HALO, height: Math.ceil(size) + 9 };
    this.#sprites.set(key, sprite);
    return sprite;
  }

  /** Outlining text is slow, so each name is drawn once and copied after that. */
  #render({ text, font, colour, width, height }) {
    const { ratio, theme } = this;
    const image = new OffscreenCanvas(Math.ceil(width * ratio), Math.ceil(height * ratio));
    const context = image.getContext("2d", { willReadFrequently: true });
    context.scale(ratio, ratio);
    Object.assign(context, { font, textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 2 * HALO - 1 });
    Object.assign(context, { strokeStyle: css(theme.background), globalAlpha: 0.9 }).strokeText(text, width / 2, height / 2);
    Object.assign(context, { fillStyle: css(theme[colour]), globalAlpha: 1 }).fillText(text, width / 2, height / 2);
    return image;
  }
}
