// The keywords as dots on a canvas.
//
// `place` works out which two dots show in each pixel, and runs when the view moves. `paint` only looks
// up their colours, so a redraw while dragging costs about the same for a million keywords as for a few.

const STEPS = 4; // radii are rounded to a quarter of a pixel
const RIM_FROM = 2.2; // smaller dots would be all rim
const OPACITY = 0.9; // a little softer than the names, which must stand out from a crowd
const REACH = 7; // how near the pointer must be to a dot, in CSS pixels

/** A disc: how much of each pixel it inks, and how much it hides (more, if it has a rim), out of 255. */
function disc(radius, rim) {
  const reach = Math.ceil(radius + rim - 0.5);
  const cells = [];
  const cover = (edge, x, y) => Math.round(255 * Math.max(0, Math.min(1, edge + 0.5 - Math.hypot(x, y))));
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const ink = Math.round(OPACITY * cover(radius, x, y));
      const hides = Math.max(cover(radius, x, y), Math.round(0.7 * cover(radius + rim, x, y)));
      if (hides > 8) cells.push(x, y, ink, hides);
    }
  }
  return Int16Array.from(cells);
}

/** How much larger than the smallest each keyword's dot is, in rank order: area follows weight. */
export function dotSizes(weights, byRank) {
  const sorted = new Float32Array(weights).sort();
  // The few heaviest share the top size, or one giant would flatten all the rest.
  const heavy = sorted[Math.floor(sorted.length * 0.998)] || sorted.at(-1);
  const sizes = new Float32Array(byRank.length).fill(1.25);
  if (heavy > 0 && sorted[0] !== sorted.at(-1)) {
    for (let i = 0; i < sizes.length; i++) sizes[i] = 1 + 2.2 * Math.sqrt(Math.min(1, Math.max(0, weights[byRank[i]]) / heavy));
  }
  return sizes;
}

export class Dots {
  /** The rows that show, front first, and the radius of each in CSS pixels. */
  rows = new Int32Array(0);
  radii = new Float32Array(0);
  #discs = [];

  constructor(canvas) {
    this.context = canvas.getContext("2d", { alpha: false });
  }

  resize(width, height, ratio) {
    const pixels = width * height;
    Object.assign(this, { width, height, ratio });
    Object.assign(this.context.canvas, { width, height });
    this.image = new ImageData(width, height);
    this.front = new Int32Array(pixels);
    this.back = new Int32Array(pixels);
    this.frontInk = new Uint8Array(pixels);
    this.backInk = new Uint8Array(pixels);
    this.hidden = new Uint8Array(pixels);
    this.inked = new Int32Array(pixels);
    // A dot that shows hides the pixel at its middle, so there are no more dots than pixels.
    this.allRows = new Int32Array(pixels);
    this.allRadii = new Float32Array(pixels);
    this.colours = new Int32Array(pixels);
    this.rows = this.allRows.subarray(0, 0);
    this.#discs = [];
  }

  /** The arrays are in rank order. Lit keywords go in front, then the heavier before the lighter. */
  place({ byRank, xy, sizes, shown, lit }, view, smallest) {
    const { width, height, ratio, hidden, allRows, allRadii } = this;
    const scale = view.scale * ratio;
    const left = width / 2 - view.x * scale, top = height / 2 + view.y * scale;
    for (const plane of [hidden, this.frontInk, this.backInk]) plane.fill(0);
    this.inkedCount = 0;
    this.background = null;
    let count = 0;
    for (const layer of lit ? [1, 0] : [0]) {
      const least = layer ? Math.min(2.4, smallest * 2) : 0;
      for (let i = 0; i < shown.length && count < allRows.length; i++) {
        if (!shown[i] || (lit && lit[i] !== layer)) continue;
        const x = left + xy[2 * i] * scale, y = top - xy[2 * i + 1] * scale;
        if (!(x >= 0 && x < width && y >= 0 && y < height)) continue;
        // This is all the thinning there is: a dot whose middle is covered is left out.
        if (hidden[(y | 0) * width + (x | 0)] > 230) continue;
        const radius = Math.max(least, smallest * sizes[i]);
        this.#stamp(count, x | 0, y | 0, Math.round(radius * ratio * STEPS));
        allRadii[count] = radius;
        allRows[count++] = byRank[i];
      }
    }
    this.rows = allRows.subarray(0, count);
    this.radii = allRadii.subarray(0, count);
    for (let pixel = 0; pixel < hidden.length; pixel++) if (hidden[pixel]) this.inked[this.inkedCount++] = pixel;
  }

  #stamp(dot, middleX, middleY, step) {
    const { width, height, ratio, front, back, frontInk, backInk, hidden } = this;
    const cells = (this.#discs[step] ??= disc(step / STEPS, step / STEPS >= RIM_FROM * ratio ? 0.8 * ratio : 0));
    for (let c = 0; c < cells.length; c += 4) {
      const x = middleX + cells[c], y = middleY + cells[c + 1];
      if (x < 0 || x >= width || y < 0 || y >= height) continue;
      const pixel = y * width + x;
      if (hidden[pixel] === 0) {
        front[pixel] = back[pixel] = dot;
        frontInk[pixel] = cells[c + 2];
        hidden[pixel] = cells[c + 3];
        continue;
      }
      const open = 255 - hidden[pixel];
      const ink = (open * cells[c + 2]) >> 8;
      // Of the dots behind, the one that shows most lends its colour to them all.
      if (ink > backInk[pixel]) back[pixel] = dot;
      backInk[pixel] += ink;
      hidden[pixel] += (open * cells[c + 3]) >> 8;
    }
  }

  /** Draw with `this.colours`, which holds a colour for each of `this.rows`. */
  paint(background) {
    const { front, back, frontInk, backInk, inked, inkedCount, colours } = this;
    const pixels = new Int32Array(this.image.data.buffer);
    if (background !== this.background) pixels.fill((this.background = background));
    for (let i = 0; i < inkedCount; i++) {
      const pixel = inked[i];
      const a = colours[front[pixel]], b = colours[back[pixel]];
      const inkA = frontInk[pixel], inkB = backInk[pixel], bare = 256 - inkA - inkB;
      // Red and blue are blended in one multiplication; they are far enough apart not to overflow.
      const redBlue = Math.imul(a & 0xff00ff, inkA) + Math.imul(b & 0xff00ff, inkB) + Math.imul(background & 0xff00ff, bare);
      const green = Math.imul(a & 0xff00, inkA) + Math.imul(b & 0xff00, inkB) + Math.imul(background & 0xff00, bare);
      pixels[pixel] = 0xff000000 | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
    }
    this.context.putImageData(this.image, 0, 0);
  }

  /** The dot at or nearest to a place, as an index into `rows`, or -1. */
  pick(cssX, cssY) {
    const { width, height, ratio } = this;
    const middleX = Math.floor(cssX * ratio), middleY = Math.floor(cssY * ratio), reach = Math.round(REACH * ratio);
    let nearest = -1, least = reach * reach + 1;
    for (let y = Math.max(0, middleY - reach); y <= Math.min(height - 1, middleY + reach); y++) {
      for (let x = Math.max(0, middleX - reach); x <= Math.min(width - 1, middleX + reach); x++) {
        const pixel = y * width + x, distance = (x - middleX) ** 2 + (y - middleY) ** 2;
        if (distance >= least || this.frontInk[pixel] + this.backInk[pixel] < 64) continue;
        least = distance;
        nearest = this.frontInk[pixel] >= this.backInk[pixel] ? this.front[pixel] : this.back[pixel];
      }
    }
    return nearest;
  }
}
