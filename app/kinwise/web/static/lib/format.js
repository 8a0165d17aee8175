// Values as people read them.

export const MISSING = "—";

/** Whole numbers in full, and others to about four digits. */
export function number(value) {
  if (value == null) return MISSING;
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", digits);
}

export const percent = (share, digits = 1) => (share == null ? MISSING : `${(100 * share).toFixed(digits)}%`);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A table's cell, unrounded: it may be an id or a year. */
export const cell = (value) => (value == null ? MISSING : String(value));

/** A computed value, which may be a number, a label or nothing. */
export const shown = (value) => (typeof value === "number" ? number(value) : cell(value));

export const keyText = (key) => [key].flat().join(" · ");
