// How figures are written.

export const SCALE = 10000; // thresholds are whole ten-thousandths, as in engine/clustering/settings.py

export const full = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const plural = (count, noun) => (count === 1 ? noun : `${noun}s`);
export const counted = (count, noun) => `${full(count)} ${plural(count, noun)}`;
export const decimal = (threshold) => (threshold / SCALE).toFixed(threshold % 100 ? 3 : 2);

/** Never rounds to "all" or "none" when it is not so. */
export function percent(part, whole) {
  if (part <= 0) return "0%";
  if (part >= whole * (1 - 1e-12)) return "100%";
  return `${Math.min(99, Math.max(1, Math.round((100 * part) / whole)))}%`;
}
