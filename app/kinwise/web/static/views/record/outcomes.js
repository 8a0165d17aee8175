// A prediction's small parts, as the list and a record's page show them.

import { html } from "../../vendor/preact-htm.js";
import { classColor } from "../../lib/chart.js";
import { cell } from "../../lib/format.js";
import { amount, classWords } from "../../lib/words.js";

/** A probability, which rounding never turns into a certainty. */
export function chance(share) {
  if (share < 0.001) return "<0.1%";
  return share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** A class with its colour, or a number. */
export function Outcome({ model, value }) {
  if (value == null || !model.classes) return typeof value === "number" ? amount(model, value) : cell(value);
  const { name, text } = classWords(model, value);
  const style = { "--tone": classColor(model, String(value)) };
  return html`<span class="outcome" title=${text} style=${style}>${name}</span>`;
}

export const Meter = ({ share, color }) =>
  html`<span class="meter" aria-hidden="true"><span style=${{ width: `${100 * share}%`, background: color }} /></span>`;
