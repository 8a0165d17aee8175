// The pairs of rows that are probably one record, one above the other.

import { html } from "../../vendor/preact-htm.js";
import { cell, percent } from "../../lib/format.js";
import { Field, Select } from "../../lib/parts.js";
import { Empty } from "../../lib/states.js";
import { change, Listing, RecordLink } from "./listing.js";

const LEVELS = [
  ["0.9", "Near certain"],
  ["", "Likely"],
  ["0.3", "Doubtful too"],
];

function Pair({ model, pair, columns }) {
  const differing = new Set(pair.differences.map(({ column }) => column));
  const cells = (row) =>
    columns.map((name) => {
      const text = cell(row[name]);
      return html`<td class="clip" title=${text}>${differing.has(name) ? html`<mark>${text}</mark>` : text}</td>`;
    });
  const line = (side) => html`
    <th scope="row" class="clip"><${RecordLink} model=${model} of=${pair[side]} /></th>
    ${cells(pair[`${side}_row`])}
  `;
  return html`<tbody>
    <tr>
      <td rowspan="2" class="number"><b>${percent(pair.similarity, 0)}</b></td>
      ${line("a")}
    </tr>
    <tr>
      ${line("b")}
    </tr>
  </tbody>`;
}

export function Duplicates({ model, query }) {
  const least = query.get("min_similarity");
  const filters = html`<${Field} label="Pairs">
    <${Select} options=${LEVELS} value=${least ?? ""} onChange=${(chosen) => change({ min_similarity: chosen })} />
  <//>`;
  const empty = ({ columns }) =>
    columns.length
      ? html`<${Empty} title="No duplicates" text=${`No two rows look like one record in ${columns.join(", ")}.`} />`
      : html`<${Empty} title="Nothing to compare" text="The table has no columns of its own." />`;
  const table = ({ items, columns }) => html`
    <table class="pairs" aria-label="Duplicates">
      <thead>
        <tr>
          <th scope="col" class="number">Similarity</th>
          ${[model.request.root, ...columns].map((name) => html`<th scope="col" class="clip">${name}</th>`)}
        </tr>
      </thead>
      ${items.map((pair) => html`<${Pair} model=${model} pair=${pair} columns=${columns} />`)}
    </table>
  `;
  return html`<${Listing}
    ...${{ model, query, filters, empty }}
    route="duplicates"
    params=${{ min_similarity: least }}
    title="Duplicates"
    noun="pair"
    note="Rows that are probably one record, by their own columns. What differs is marked."
    >${table}<//
  >`;
}
