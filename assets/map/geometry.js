// Views of the layout. A view is {x, y, scale}: the place at the middle, and pixels to a unit.

import { rowsWhere } from "./rows.js";

export function toScreen(view, size, x, y) {
  return [size.width / 2 + (x - view.x) * view.scale, size.height / 2 - (y - view.y) * view.scale];
}

/** The view that holds these rows, with a margin in pixels. */
export function viewOf(xy, rows, size, margin) {
  if (!rows.length) return { x: 0, y: 0, scale: 1 };
  let left = Infinity, right = -Infinity, bottom = Infinity, top = -Infinity;
  for (let i = 0; i < rows.length; i++) {
    const x = xy[2 * rows[i]], y = xy[2 * rows[i] + 1];
    if (x < left) left = x;
    if (x > right) right = x;
    if (y < bottom) bottom = y;
    if (y > top) top = y;
  }
  const room = (side) => Math.max(side / 3, side - 2 * margin);
  const scale = Math.min(room(size.width) / (right - left), room(size.height) / (top - bottom));
  return { x: (left + right) / 2, y: (bottom + top) / 2, scale: Number.isFinite(scale) ? scale : room(size.height) };
}

export function rowsInView(xy, rows, view, size) {
  const across = size.width / 2 / view.scale, up = size.height / 2 / view.scale;
  return rowsWhere(rows, (row) => Math.abs(xy[2 * row] - view.x) <= across && Math.abs(xy[2 * row + 1] - view.y) <= up);
}

/** A view part of the way between two. */
export function between(from, to, share) {
  const blend = (a, b) => a + (b - a) * share;
  return { x: blend(from.x, to.x), y: blend(from.y, to.y), scale: 1 / blend(1 / from.scale, 1 / to.scale) };
}

/** The rows inside an outline {x: [], y: []}, by the even-odd rule. */
export function rowsInside(xy, rows, outline) {
  const bottom = Math.min(...outline.y), top = Math.max(...outline.y);
  // Edges are filed by horizontal band, so that a point meets a few of them, not hundreds.
  const bands = Array.from({ length: 257 }, () => []);
  const bandOf = (y) => Math.floor(((y - bottom) / (top - bottom || 1)) * 256);
  outline.x.forEach((x, i) => {
    const edge = { x, y: outline.y[i], toX: outline.x.at(i - 1), toY: outline.y.at(i - 1) };
    const last = bandOf(Math.max(edge.y, edge.toY));
    for (let band = bandOf(Math.min(edge.y, edge.toY)); band <= last; band++) bands[band].push(edge);
  });
  return rowsWhere(rows, (row) => {
    const x = xy[2 * row], y = xy[2 * row + 1];
    if (y < bottom || y > top) return false;
    let inside = false;
    for (const edge of bands[bandOf(y)]) {
      const crosses = edge.y > y !== edge.toY > y;
      if (crosses && x < edge.x + ((y - edge.y) * (edge.toX - edge.x)) / (edge.toY - edge.y)) inside = !inside;
    }
    return inside;
  });
}
