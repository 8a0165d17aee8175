// Values as people read them.

export const MISSING = "—";

const mayBeYear = (value) => value >= 1800 && value <= 2200;

/** Whole numbers in full, and others to about four digits, or to `decimals` if that shows more. */
export function number(value, { decimals } = {}) {
  if (value == null) return MISSING;
  if (decimals && Math.abs(value) >= 10 ** (4 - decimals))
    return value.toLocaleString("en", { maximumFractionDigits: decimals, useGrouping: !mayBeYear(value) });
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

const SPANS = [
  [3 * 365.25, 365.25, "year"],
  [1, 1, "day"],
  [1 / 24, 1 / 24, "hour"],
  [0, 1 / 1440, "minute"],
];
const rounded = (value, digits) => (Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits));
// Monday is 1, and so is January, as on the first day of 2024.
const calendar = (options, month, day) => new Date(2024, month - 1, day).toLocaleString("en", options);
const about = (value, name) => (Number.isInteger(value) ? name : `about ${name}`);

function span(days) {
  const [, length, name] = SPANS.find(([least]) => (Math.abs(days) || 1) >= least);
  return counted(rounded(days / length, 2), name);
}

const UNITS = {
  share: (value) => `${number(rounded(100 * value, 2))}%`,
  days: span,
  "days ago": (value) => (value < 0 ? `in ${span(-value)}` : `${span(value)} ago`),
  times: (value) => `${number(rounded(value, 2))} times`,
  "per day": (value) => `${value > 0 ? "+" : ""}${number(value)} a day`,
  hour: (value) => new Date(60_000 * Math.round(60 * value)).toISOString().slice(11, 16),
  weekday: (value) => about(value, calendar({ weekday: "long" }, 1, Math.round(value))),
  month: (value) => about(value, calendar({ month: "long" }, Math.round(value), 1)),
};

/** An attribute's value in the `unit` that the reply gives. A number that may be a year gets no separator. */
export function measured(value, unit) {
  if (typeof value !== "number")
    return unit === "time"
      ? cell(value)
          .replace(/T00:00:00$|T/, " ")
          .trim()
      : cell(value);
  if (unit in UNITS) return UNITS[unit](value);
  return mayBeYear(value) ? value.toFixed(0) : number(value);
}
