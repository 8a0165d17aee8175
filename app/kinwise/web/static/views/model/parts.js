// The pieces that a model's pages share.

import { html } from "../../vendor/preact-htm.js";
import { classColor, COLORS } from "../../lib/chart.js";
import { keyText, number } from "../../lib/format.js";
import { Select } from "../../lib/parts.js";
import { go, to, withQuery } from "../../lib/routes.js";
import { amount, classWords } from "../../lib/words.js";

/** Change the page's query, and keep the rest of it. */
export const choose = (changes) => go(withQuery(changes));

export function ClassChooser({ options, value }) {
  const change = (label) => choose({ class: label });
  return html`<${Select} aria-label="Class" class="chooser" options=${options} value=${value} onChange=${change} />`;
}

export const limitOf = (query, usual, name = "limit") => Number(query.get(name)) || usual;

/** Under a page of a list: how much of it is shown, and a way to more. */
export function More({ page: { items, total }, step, name = "limit" }) {
  const more = () => go(withQuery({ [name]: items.length + step }), { replace: true });
  return (
    items.length < total &&
    html`<div class="row show-more">
      <span class="muted">${number(items.length)} of ${number(total)}</span>
      <button type="button" onClick=${more}>Show more</button>
    </div>`
  );
}

/** `bars` lists [attribute, value, note]. The longest bar is the largest value. */
export function Bars({ bars, label, format, color = COLORS[0] }) {
  const most = Math.max(...bars.map(([, value]) => value), Number.MIN_VALUE);
  const style = (value) => ({ width: `${(100 * Math.max(value, 0)) / most}%`, background: color });
  const bar = ([attribute, value, note]) => html`
    <li>
      <span class="attribute" title=${attribute.attribute}>
        ${attribute.name}${note && html`<small class="line">${note}</small>`}
      </span>
      <span class="muted">${format(value)}</span>
      <span class="track"><span style=${style(value)}></span></span>
    </li>
  `;
  return html`<ol class="bars" aria-label=${label}>
    ${bars.map(bar)}
  </ol>`;
}

/** `facts` lists [name, value]. */
export const Facts = ({ facts }) =>
  html`<dl class="model-facts">
    ${facts.map(
      ([name, value]) =>
        html`<div>
          <dt>${name}</dt>
          <dd>${value}</dd>
        </div>`,
    )}
  </dl>`;

export const Tile = ({ title, value, children }) =>
  html`<div class="score-tile" role="group" aria-label=${title}>
    <h3>${title}</h3>
    <strong>${value}</strong>${children}
  </div>`;

export const labelColor = (model, label) =>
  model.task === "clustering" ? COLORS[(label - 1) % COLORS.length] : classColor(model, label);

export function labelText(model, label) {
  if (model.task === "regression") return amount(model, label);
  if (model.task !== "clustering") return classWords(model, label).name;
  return model.segments?.find((each) => each.label === label)?.name ?? `Segment ${label}`;
}

export const Label = ({ model, label }) =>
  html`<span class="class-label"
    ><i style=${{ background: labelColor(model, label) }}></i>${labelText(model, label)}</span
  >`;

export const rowText = (model, { key, at }) => `${model.request.root} ${keyText(key)}${at ? ` at ${at}` : ""}`;

/** A model with no dataset has no record pages. */
export function RecordLink({ model, row, children }) {
  const text = children ?? rowText(model, row);
  return model.dataset ? html`<a href=${to.record(model.name, row.key, row.at)}>${text}</a>` : text;
}

/** Tells rows apart, in a URL too: the same key may be seen at several cut-offs. */
export const identity = (key, at) => JSON.stringify([key, at ?? []].flat());
