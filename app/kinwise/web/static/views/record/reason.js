// A reason's sentence, and the real row or text behind it.

import { html } from "../../vendor/preact-htm.js";
import { cell, keyText } from "../../lib/format.js";

const FEW_COLUMNS = 5;
// The characters of a long text that are shown before its first telling word, and in all.
const EXCERPT = { before: 50, length: 180 };
const LETTERS = "\\p{L}\\p{N}";

/** A sentence of the service's, with the comparison at its end set back. */
export function Said({ text }) {
  const [, fact, comparison] = text.match(/^(.*) (\((?:typical|this one): .*\))$/s) ?? [text, text];
  return html`${fact}${comparison && html` <span class="comparison">${comparison}</span>`}`;
}

/** The part of a text around these words or phrases, with them marked. */
function Marked({ text, words }) {
  const phrases = words.map((each) => each.match(new RegExp(`[${LETTERS}]+`, "gu"))?.join(`[^${LETTERS}]+`));
  const any = phrases.filter(Boolean).join("|") || "(?!)";
  const pattern = new RegExp(`(?<![${LETTERS}])(${any})(?![${LETTERS}])`, "iu");
  const start = text.length > EXCERPT.length ? Math.max(text.search(pattern) - EXCERPT.before, 0) : 0;
  const end = start + EXCERPT.length;
  const excerpt = `${start ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
  return excerpt.split(pattern).map((part, n) => (n % 2 ? html`<mark>${part}</mark>` : part));
}

/** The row's first columns that have a value, and always the one that the reason is about. */
function ChildRow({ reason: { column, words }, child: { table, key, row } }) {
  const cells = Object.entries(row).slice([key ?? []].flat().length);
  const shown = cells.filter(([, value]) => value !== null).filter(([name], n) => n < FEW_COLUMNS || name === column);
  const value = (name, text) =>
    name === column && !words.length ? html`<mark>${text}</mark>` : html`<${Marked} text=${text} words=${words} />`;
  return html`<small class="behind" title=${cells.map(([name, each]) => `${name}: ${cell(each)}`).join("\n")}>
    <b>${table} ${keyText(key)}</b>
    ${shown.map(([name, each]) => html` <span>${name} ${value(name, cell(each))}</span>`)}
  </small>`;
}

/** `row` is the record's own, in which a text's words are shown. */
export function Behind({ reason, row }) {
  const { path, column, words, rows } = reason;
  const text = words.length > 0 && !path.length && row?.[column];
  if (typeof text !== "string") return rows.map((child) => html`<${ChildRow} reason=${reason} child=${child} />`);
  return html`<small class="behind"><${Marked} text=${text} words=${words} /></small>`;
}
